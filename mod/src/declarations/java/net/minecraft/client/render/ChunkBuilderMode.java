package net.minecraft.client.render;

public enum ChunkBuilderMode {
    ;
    public static native ChunkBuilderMode get(int id);
}
