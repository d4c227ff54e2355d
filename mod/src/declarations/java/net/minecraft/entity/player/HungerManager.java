package net.minecraft.entity.player;

public abstract class HungerManager {
    public native int getFoodLevel();
    public native void setExhaustion(float exhaustion);
    public native void setFoodLevel(int foodLevel);
    public native void setSaturationLevel(float saturationLevel);
}
