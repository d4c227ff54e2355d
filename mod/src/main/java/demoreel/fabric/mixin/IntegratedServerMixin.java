package demoreel.fabric.mixin;

import demoreel.fabric.Bridge;
import java.util.function.BooleanSupplier;
import net.minecraft.server.integrated.IntegratedServer;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.injection.At;
import org.spongepowered.asm.mixin.injection.Inject;
import org.spongepowered.asm.mixin.injection.callback.CallbackInfo;

@Mixin(IntegratedServer.class)
abstract class IntegratedServerMixin {
    @Inject(
            method = "tick(Ljava/util/function/BooleanSupplier;)V",
            at = @At("HEAD"),
            cancellable = true)
    private void demoreel$stopClock(BooleanSupplier hasTime, CallbackInfo info) {
        if (Bridge.LINK.skipsTick()) {
            info.cancel();
        }
    }
}
