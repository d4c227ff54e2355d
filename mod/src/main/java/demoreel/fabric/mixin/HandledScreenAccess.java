package demoreel.fabric.mixin;

import net.minecraft.client.gui.screen.ingame.HandledScreen;
import net.minecraft.screen.slot.Slot;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.gen.Accessor;
import org.spongepowered.asm.mixin.gen.Invoker;

@Mixin(HandledScreen.class)
public interface HandledScreenAccess {
    @Accessor("lastButtonClickTime")
    void demoreel$setLastButtonClickTime(long millis);

    @Invoker("getSlotAt")
    Slot demoreel$getSlotAt(double x, double y);
}
