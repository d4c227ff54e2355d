package demoreel.fabric.mixin;

import demoreel.fabric.Bridge;
import java.util.Collection;
import net.minecraft.recipe.RecipeEntry;
import net.minecraft.server.network.ServerPlayerEntity;
import net.minecraft.stat.Stat;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.injection.At;
import org.spongepowered.asm.mixin.injection.Inject;
import org.spongepowered.asm.mixin.injection.callback.CallbackInfo;
import org.spongepowered.asm.mixin.injection.callback.CallbackInfoReturnable;

@Mixin(ServerPlayerEntity.class)
abstract class ServerPlayerEntityMixin {
    @Inject(method = "increaseStat(Lnet/minecraft/stat/Stat;I)V", at = @At("HEAD"))
    private void demoreel$noteDeed(Stat<?> stat, int amount, CallbackInfo info) {
        Bridge.DEEDS.counted((ServerPlayerEntity) (Object) this, stat, amount);
    }

    @Inject(method = "unlockRecipes(Ljava/util/Collection;)I", at = @At("HEAD"))
    private void demoreel$noteRecipes(
            Collection<RecipeEntry<?>> recipes, CallbackInfoReturnable<Integer> info) {
        Bridge.DEEDS.willUnlock((ServerPlayerEntity) (Object) this, recipes);
    }
}
