package net.minecraft.screen.slot;

public abstract class Slot {
    public int id;
}
