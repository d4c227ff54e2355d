package net.minecraft.item;

public abstract class Item {
    public native int getMaxCount();
    public static native int getRawId(Item item);
}
