package net.minecraft.client.option;

import net.minecraft.client.render.ChunkBuilderMode;

public abstract class GameOptions {
    public KeyBinding attackKey;
    public KeyBinding backKey;
    public KeyBinding dropKey;
    public KeyBinding forwardKey;
    public KeyBinding fullscreenKey;
    public KeyBinding[] hotbarKeys;
    public KeyBinding inventoryKey;
    public KeyBinding jumpKey;
    public KeyBinding leftKey;
    public KeyBinding rightKey;
    public KeyBinding sneakKey;
    public KeyBinding sprintKey;
    public KeyBinding useKey;
    public native SimpleOption<ChunkBuilderMode> getChunkBuilderMode();
    public native SimpleOption<Boolean> getDiscreteMouseScroll();
}
