package net.minecraft.entity;

public abstract class LivingEntity extends Entity {
    public native boolean clearStatusEffects();
    public native int getArmor();
    public native float getHealth();
    public native float getMaxHealth();
    public native boolean isSleeping();
    public native boolean isUsingItem();
    public native void setHealth(float health);
}
