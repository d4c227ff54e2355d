package demoreel.fabric.mixin;

import demoreel.fabric.Bridge;
import net.minecraft.client.Keyboard;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.injection.At;
import org.spongepowered.asm.mixin.injection.Inject;
import org.spongepowered.asm.mixin.injection.callback.CallbackInfo;

@Mixin(Keyboard.class)
abstract class KeyboardMixin {
    @Inject(method = "onKey(JIIII)V", at = @At("HEAD"), cancellable = true)
    private void demoreel$takeKey(
            long window, int key, int scancode, int action, int modifiers, CallbackInfo info) {
        if (Bridge.DEVICES.key(key, scancode, action)) {
            info.cancel();
        }
    }

    /** Drops typed text, because no control could record it. */
    @Inject(method = "onChar(JII)V", at = @At("HEAD"), cancellable = true)
    private void demoreel$dropText(long window, int codePoint, int modifiers, CallbackInfo info) {
        if (Bridge.DEVICES.taken()) {
            info.cancel();
        }
    }
}
