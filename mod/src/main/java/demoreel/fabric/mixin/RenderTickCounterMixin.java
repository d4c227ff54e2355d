package demoreel.fabric.mixin;

import demoreel.fabric.Bridge;
import net.minecraft.client.render.RenderTickCounter;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.Shadow;
import org.spongepowered.asm.mixin.injection.At;
import org.spongepowered.asm.mixin.injection.Inject;
import org.spongepowered.asm.mixin.injection.callback.CallbackInfoReturnable;

@Mixin(RenderTickCounter.Dynamic.class)
abstract class RenderTickCounterMixin {
    @Shadow private float tickDelta;

    /** The target method returns how many ticks the client should run before this frame. */
    @Inject(method = "beginRenderTick(JZ)I", at = @At("RETURN"), cancellable = true)
    private void demoreel$stopClock(long time, boolean tick, CallbackInfoReturnable<Integer> info) {
        if (Bridge.LOCKSTEP.frozen()) {
            tickDelta = Bridge.LOCKSTEP.tickProgress();
            info.setReturnValue(0);
        }
    }
}
