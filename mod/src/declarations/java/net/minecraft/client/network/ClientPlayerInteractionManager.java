package net.minecraft.client.network;

import net.minecraft.entity.player.PlayerEntity;
import net.minecraft.screen.slot.SlotActionType;

public abstract class ClientPlayerInteractionManager {
    public native void clickSlot(
            int syncId, int slotId, int button, SlotActionType actionType, PlayerEntity player);
    public native boolean hasRidingInventory();
}
