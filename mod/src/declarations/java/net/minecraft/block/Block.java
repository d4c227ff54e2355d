package net.minecraft.block;

public abstract class Block {
    public static int FORCE_STATE;
    public static int NOTIFY_LISTENERS;
    public static int SKIP_DROPS;
}
