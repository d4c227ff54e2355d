package net.minecraft.entity.player;

import net.minecraft.entity.LivingEntity;
import net.minecraft.inventory.EnderChestInventory;
import net.minecraft.screen.ScreenHandler;

public abstract class PlayerEntity extends LivingEntity {
    public ScreenHandler currentScreenHandler;
    public int experienceLevel;
    public float experienceProgress;
    public int totalExperience;
    public native float getAttackCooldownProgress(float baseTime);
    public native EnderChestInventory getEnderChestInventory();
    public native HungerManager getHungerManager();
    public native PlayerInventory getInventory();
    public native void wakeUp();
}
