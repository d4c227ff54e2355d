package demoreel.fabric.mixin;

import demoreel.fabric.Bridge;
import net.minecraft.item.ItemStack;
import net.minecraft.server.network.ServerPlayerEntity;
import net.minecraft.server.network.ServerPlayerInteractionManager;
import net.minecraft.util.ActionResult;
import net.minecraft.util.Hand;
import net.minecraft.util.hit.BlockHitResult;
import net.minecraft.world.World;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.injection.At;
import org.spongepowered.asm.mixin.injection.Inject;
import org.spongepowered.asm.mixin.injection.callback.CallbackInfoReturnable;

@Mixin(ServerPlayerInteractionManager.class)
abstract class ServerPlayerInteractionManagerMixin {
    @Inject(
            method = "interactBlock(Lnet/minecraft/server/network/ServerPlayerEntity;"
                    + "Lnet/minecraft/world/World;Lnet/minecraft/item/ItemStack;"
                    + "Lnet/minecraft/util/Hand;Lnet/minecraft/util/hit/BlockHitResult;)"
                    + "Lnet/minecraft/util/ActionResult;",
            at = @At("HEAD"))
    private void demoreel$noteContents(
            ServerPlayerEntity player,
            World world,
            ItemStack held,
            Hand hand,
            BlockHitResult hit,
            CallbackInfoReturnable<ActionResult> info) {
        Bridge.CHANGES.blockWillBeUsed(player.getServerWorld(), hit.getBlockPos());
    }
}
