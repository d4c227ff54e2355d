package demoreel.fabric.mixin;

import demoreel.fabric.Avatar;
import demoreel.fabric.Bridge;
import net.minecraft.entity.Entity;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.injection.At;
import org.spongepowered.asm.mixin.injection.Inject;
import org.spongepowered.asm.mixin.injection.callback.CallbackInfo;

@Mixin(Entity.class)
abstract class EntityMixin {
    /** Apart from the mod, only the mouse calls this method. */
    @Inject(method = "changeLookDirection(DD)V", at = @At("HEAD"), cancellable = true)
    private void demoreel$takeTurn(double right, double down, CallbackInfo info) {
        double scale = Avatar.DEGREES_PER_UNIT;
        if (!Bridge.AVATAR.isPlaying() && Bridge.DEVICES.turn(right * scale, down * scale)) {
            info.cancel();
        }
    }
}
