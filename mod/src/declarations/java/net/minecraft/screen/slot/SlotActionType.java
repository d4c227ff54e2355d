package net.minecraft.screen.slot;

public enum SlotActionType {
    SWAP, THROW
}
