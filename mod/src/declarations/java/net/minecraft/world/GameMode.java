package net.minecraft.world;

public enum GameMode {
    ;
    public static native GameMode byName(String name);
}
