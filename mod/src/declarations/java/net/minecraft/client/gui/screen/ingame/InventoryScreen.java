package net.minecraft.client.gui.screen.ingame;

import net.minecraft.entity.player.PlayerEntity;
import net.minecraft.screen.ScreenHandler;

public class InventoryScreen extends HandledScreen<ScreenHandler> {
    public InventoryScreen(PlayerEntity player) {}
}
