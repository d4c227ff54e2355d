package demoreel.fabric.mixin;

import demoreel.fabric.Bridge;
import net.minecraft.client.MinecraftClient;
import net.minecraft.client.Mouse;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.Shadow;
import org.spongepowered.asm.mixin.injection.At;
import org.spongepowered.asm.mixin.injection.Inject;
import org.spongepowered.asm.mixin.injection.callback.CallbackInfo;
import org.spongepowered.asm.mixin.injection.callback.CallbackInfoReturnable;

@Mixin(Mouse.class)
abstract class MouseMixin {
    @Shadow private double x;
    @Shadow private double y;

    @Inject(method = "onMouseButton(JIII)V", at = @At("HEAD"), cancellable = true)
    private void demoreel$takeButton(
            long window, int button, int action, int modifiers, CallbackInfo info) {
        if (Bridge.DEVICES.button(button, action, x, y)) {
            info.cancel();
        }
    }

    @Inject(method = "onMouseScroll(JDD)V", at = @At("HEAD"), cancellable = true)
    private void demoreel$takeWheel(long window, double across, double up, CallbackInfo info) {
        if (Bridge.DEVICES.scroll(up)) {
            info.cancel();
        }
    }

    /** Opening a screen centres the pointer, and some systems report that as if it were a move. */
    @Inject(method = "onCursorPos(JDD)V", at = @At("HEAD"))
    private void demoreel$followPointer(long window, double toX, double toY, CallbackInfo info) {
        if (toX != x || toY != y) {
            Bridge.DEVICES.point(toX, toY);
        }
    }

    @Inject(method = "getX()D", at = @At("HEAD"), cancellable = true)
    private void demoreel$cursorX(CallbackInfoReturnable<Double> info) {
        if (Bridge.DEVICES.taken()) {
            int width = MinecraftClient.getInstance().getWindow().getWidth();
            info.setReturnValue(Bridge.LOCKSTEP.cursor().x() * width);
        }
    }

    @Inject(method = "getY()D", at = @At("HEAD"), cancellable = true)
    private void demoreel$cursorY(CallbackInfoReturnable<Double> info) {
        if (Bridge.DEVICES.taken()) {
            int height = MinecraftClient.getInstance().getWindow().getHeight();
            info.setReturnValue(Bridge.LOCKSTEP.cursor().y() * height);
        }
    }

    /** The game mines only while it has captured the mouse, which needs the window's focus. */
    @Inject(method = "isCursorLocked()Z", at = @At("HEAD"), cancellable = true)
    private void demoreel$allowMining(CallbackInfoReturnable<Boolean> info) {
        if (Bridge.AVATAR.isPlaying()) {
            info.setReturnValue(true);
        }
    }

    @Inject(method = "lockCursor()V", at = @At("HEAD"), cancellable = true)
    private void demoreel$leaveFree(CallbackInfo info) {
        if (!Bridge.DEVICES.mayGrabMouse()) {
            info.cancel();
        }
    }
}
