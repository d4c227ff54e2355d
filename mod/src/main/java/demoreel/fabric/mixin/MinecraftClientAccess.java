package demoreel.fabric.mixin;

import net.minecraft.client.MinecraftClient;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.gen.Accessor;

@Mixin(MinecraftClient.class)
public interface MinecraftClientAccess {
    @Accessor("uptimeInTicks")
    long demoreel$getUptimeInTicks();

    @Accessor("paused")
    void demoreel$setPaused(boolean paused);

    @Accessor("attackCooldown")
    int demoreel$getAttackCooldown();

    @Accessor("attackCooldown")
    void demoreel$setAttackCooldown(int ticks);
}
