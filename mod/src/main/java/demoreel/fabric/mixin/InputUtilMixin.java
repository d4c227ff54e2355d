package demoreel.fabric.mixin;

import demoreel.fabric.Bridge;
import net.minecraft.client.util.InputUtil;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.injection.At;
import org.spongepowered.asm.mixin.injection.Inject;
import org.spongepowered.asm.mixin.injection.callback.CallbackInfoReturnable;

@Mixin(InputUtil.class)
abstract class InputUtilMixin {
    /** Screens read the real keyboard to learn whether a click is a shift-click. */
    @Inject(method = "isKeyPressed(JI)Z", at = @At("HEAD"), cancellable = true)
    private static void demoreel$hideKeys(
            long window, int key, CallbackInfoReturnable<Boolean> info) {
        if (Bridge.AVATAR.isPlaying()) {
            info.setReturnValue(key == InputUtil.GLFW_KEY_LEFT_SHIFT && Bridge.AVATAR.holdsShift());
        }
    }
}
