package demoreel.fabric.mixin;

import demoreel.fabric.Bridge;
import net.minecraft.entity.Entity;
import net.minecraft.server.world.ServerWorld;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.injection.At;
import org.spongepowered.asm.mixin.injection.Inject;
import org.spongepowered.asm.mixin.injection.callback.CallbackInfoReturnable;

@Mixin(ServerWorld.class)
abstract class ServerWorldMixin {
    /** The game does not call this for players, or for entities that are loaded with a chunk. */
    @Inject(method = "addEntity(Lnet/minecraft/entity/Entity;)Z", at = @At("HEAD"))
    private void demoreel$noteEntity(Entity entity, CallbackInfoReturnable<Boolean> info) {
        Bridge.CHANGES.entityWillAppear(entity);
    }
}
