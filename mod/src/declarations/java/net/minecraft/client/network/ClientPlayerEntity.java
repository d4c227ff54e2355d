package net.minecraft.client.network;

import net.minecraft.entity.player.PlayerEntity;

public abstract class ClientPlayerEntity extends PlayerEntity {
    public ClientPlayNetworkHandler networkHandler;
    public native boolean dropSelectedItem(boolean entireStack);
    public native void openRidingInventory();
    public native void requestRespawn();
}
