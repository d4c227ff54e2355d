package demoreel.fabric.mixin;

import demoreel.fabric.Bridge;
import net.minecraft.client.network.ClientCommonNetworkHandler;
import net.minecraft.network.packet.s2c.common.CommonPingS2CPacket;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.injection.At;
import org.spongepowered.asm.mixin.injection.Inject;
import org.spongepowered.asm.mixin.injection.callback.CallbackInfo;

@Mixin(ClientCommonNetworkHandler.class)
abstract class ClientCommonNetworkHandlerMixin {
    /** This runs on the network's thread, once the packets before it are queued for the client. */
    @Inject(
            method = "onPing(Lnet/minecraft/network/packet/s2c/common/CommonPingS2CPacket;)V",
            at = @At("HEAD"),
            cancellable = true)
    private void demoreel$hearMark(CommonPingS2CPacket packet, CallbackInfo info) {
        if (Bridge.LINK.markReachedClient(packet.getParameter())) {
            info.cancel();
        }
    }
}
