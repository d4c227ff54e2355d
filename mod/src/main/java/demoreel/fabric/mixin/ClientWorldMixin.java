package demoreel.fabric.mixin;

import demoreel.fabric.Bridge;
import net.minecraft.client.world.ClientWorld;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.injection.At;
import org.spongepowered.asm.mixin.injection.Inject;
import org.spongepowered.asm.mixin.injection.callback.CallbackInfo;

@Mixin(ClientWorld.class)
abstract class ClientWorldMixin {
    /** The person is quitting, and this is the last chance to put their world back. */
    @Inject(method = "disconnect()V", at = @At("HEAD"))
    private void demoreel$putBack(CallbackInfo info) {
        Bridge.LOCKSTEP.leaveWorld();
    }
}
