package net.minecraft.util;

public abstract class Identifier {
    public static native Identifier tryParse(String id);
}
