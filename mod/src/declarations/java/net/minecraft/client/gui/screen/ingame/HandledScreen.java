package net.minecraft.client.gui.screen.ingame;

import net.minecraft.client.gui.screen.Screen;
import net.minecraft.screen.ScreenHandler;
import net.minecraft.screen.slot.Slot;

public abstract class HandledScreen<T extends ScreenHandler> extends Screen {
    private long lastButtonClickTime;
    private native Slot getSlotAt(double x, double y);
    public native boolean mouseClicked(double mouseX, double mouseY, int button);
    public native boolean mouseReleased(double mouseX, double mouseY, int button);
}
