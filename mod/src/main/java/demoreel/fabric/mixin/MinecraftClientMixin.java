package demoreel.fabric.mixin;

import demoreel.fabric.Bridge;
import net.minecraft.client.MinecraftClient;
import net.minecraft.client.gui.screen.Screen;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.injection.At;
import org.spongepowered.asm.mixin.injection.Inject;
import org.spongepowered.asm.mixin.injection.callback.CallbackInfo;

@Mixin(MinecraftClient.class)
abstract class MinecraftClientMixin {
    /** Loading screens draw frames from within a tick or a packet, with {@code tick} false. */
    @Inject(method = "render(Z)V", at = @At("HEAD"))
    private void demoreel$serve(boolean tick, CallbackInfo info) {
        if (tick) {
            Bridge.DEVICES.beforeFrame();
            Bridge.LOCKSTEP.frame();
        }
    }

    /** The game would open its menu whenever the window lacks the focus. */
    @Inject(method = "openGameMenu(Z)V", at = @At("HEAD"), cancellable = true)
    private void demoreel$keepMenuShut(boolean pauseOnly, CallbackInfo info) {
        if (Bridge.LOCKSTEP.frozen()) {
            info.cancel();
        }
    }

    /** Unfreezes the game first. Disconnecting waits for the server, which stops only in a tick. */
    @Inject(method = "disconnect(Lnet/minecraft/client/gui/screen/Screen;Z)V", at = @At("HEAD"))
    private void demoreel$thaw(Screen screen, boolean transferring, CallbackInfo info) {
        Bridge.LOCKSTEP.leaveWorld();
    }
}
