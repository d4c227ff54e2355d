package demoreel.fabric.mixin;

import demoreel.fabric.Bridge;
import net.minecraft.block.BlockState;
import net.minecraft.server.world.ServerWorld;
import net.minecraft.util.math.BlockPos;
import net.minecraft.world.chunk.WorldChunk;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.injection.At;
import org.spongepowered.asm.mixin.injection.Inject;
import org.spongepowered.asm.mixin.injection.callback.CallbackInfoReturnable;

@Mixin(WorldChunk.class)
abstract class WorldChunkMixin {
    /**
     * The game calls this for every block change in a loaded chunk, but not to generate terrain.
     */
    @Inject(
            method = "setBlockState(Lnet/minecraft/util/math/BlockPos;"
                    + "Lnet/minecraft/block/BlockState;Z)Lnet/minecraft/block/BlockState;",
            at = @At("HEAD"))
    private void demoreel$noteBlock(
            BlockPos pos,
            BlockState state,
            boolean moved,
            CallbackInfoReturnable<BlockState> info) {
        WorldChunk chunk = (WorldChunk) (Object) this;
        if (chunk.getWorld() instanceof ServerWorld world) {
            Bridge.CHANGES.blockWillChange(world, chunk, pos);
        }
    }
}
