package net.minecraft.item;

public abstract class ItemStack {
    public static ItemStack EMPTY;
    public native ItemStack copy();
    public native int getCount();
    public native Item getItem();
    public native boolean isEmpty();
}
