package demoreel.fabric.mixin;

import net.minecraft.server.network.ServerPlayerEntity;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.gen.Accessor;

@Mixin(ServerPlayerEntity.class)
public interface ServerPlayerEntityAccess {
    @Accessor("joinInvulnerabilityTicks")
    void demoreel$setJoinInvulnerabilityTicks(int ticks);
}
