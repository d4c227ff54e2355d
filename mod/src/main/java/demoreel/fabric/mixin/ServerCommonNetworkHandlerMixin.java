package demoreel.fabric.mixin;

import demoreel.fabric.Bridge;
import net.minecraft.network.packet.c2s.common.CommonPongC2SPacket;
import net.minecraft.server.network.ServerCommonNetworkHandler;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.injection.At;
import org.spongepowered.asm.mixin.injection.Inject;
import org.spongepowered.asm.mixin.injection.callback.CallbackInfo;

@Mixin(ServerCommonNetworkHandler.class)
abstract class ServerCommonNetworkHandlerMixin {
    /** This runs on the network's thread, once the packets before it are queued for the server. */
    @Inject(
            method = "onPong(Lnet/minecraft/network/packet/c2s/common/CommonPongC2SPacket;)V",
            at = @At("HEAD"),
            cancellable = true)
    private void demoreel$hearMark(CommonPongC2SPacket packet, CallbackInfo info) {
        if (Bridge.LINK.markReachedServer(packet.getParameter())) {
            info.cancel();
        }
    }
}
