package demoreel.fabric;

import demoreel.fabric.mixin.ServerPlayerEntityAccess;
import java.util.List;
import java.util.stream.IntStream;
import net.minecraft.entity.player.HungerManager;
import net.minecraft.inventory.Inventory;
import net.minecraft.item.ItemStack;
import net.minecraft.server.network.ServerPlayerEntity;
import net.minecraft.server.world.ServerWorld;
import net.minecraft.util.math.Vec3d;
import net.minecraft.world.GameMode;

/** The player and the sky at the moment of freezing. Only the server's thread may use this. */
record Origin(ServerWorld world, Vec3d place, float yaw, float pitch, Sky sky, Estate estate) {
    private static final int FULL_FOOD = 20;
    private static final float FIRST_SATURATION = 5;

    /** The person's belongings. Episodes start without them, and the person gets them back. */
    private record Estate(
            GameMode mode,
            List<ItemStack> carried,
            List<ItemStack> stored,
            Experience experience) {}

    private record Experience(int total, int level, float progress) {}

    static Origin of(ServerPlayerEntity player) {
        Estate estate = new Estate(
                player.interactionManager.getGameMode(),
                copy(player.getInventory()),
                copy(player.getEnderChestInventory()),
                new Experience(
                        player.totalExperience, player.experienceLevel, player.experienceProgress));
        return new Origin(
                player.getServerWorld(),
                player.getPos(),
                player.getYaw(),
                player.getPitch(),
                Sky.of(player.server),
                estate);
    }

    void renew(ServerPlayerEntity player, long seed) {
        GameMode survival = GameMode.byName("survival");
        bringHome(player, new Estate(survival, List.of(), List.of(), new Experience(0, 0, 0)));
        // Else an episode that follows a death would begin with three seconds of immunity.
        ((ServerPlayerEntityAccess) player).demoreel$setJoinInvulnerabilityTicks(0);
        world.getRandom().setSeed(seed);
        player.getRandom().setSeed(seed);
    }

    void putBack(ServerPlayerEntity player) {
        bringHome(player, estate);
    }

    private void bringHome(ServerPlayerEntity player, Estate given) {
        if (player.isSleeping()) {
            player.wakeUp();
        }
        player.teleport(world, place.x, place.y, place.z, yaw, pitch);
        player.changeGameMode(given.mode);
        heal(player);
        fill(player.getInventory(), given.carried);
        fill(player.getEnderChestInventory(), given.stored);
        player.totalExperience = given.experience.total;
        player.experienceProgress = given.experience.progress;
        player.setExperienceLevel(given.experience.level);
    }

    private static void heal(ServerPlayerEntity player) {
        player.clearStatusEffects();
        player.setHealth(player.getMaxHealth());
        player.setAir(player.getMaxAir());
        player.setFrozenTicks(0);
        player.extinguish();
        player.setVelocity(0, 0, 0);
        player.fallDistance = 0;
        HungerManager hunger = player.getHungerManager();
        hunger.setFoodLevel(FULL_FOOD);
        hunger.setSaturationLevel(FIRST_SATURATION);
        hunger.setExhaustion(0);
    }

    private static List<ItemStack> copy(Inventory from) {
        return IntStream.range(0, from.size())
                .mapToObj(slot -> from.getStack(slot).copy())
                .toList();
    }

    private static void fill(Inventory inventory, List<ItemStack> stacks) {
        for (int slot = 0; slot < inventory.size(); slot++) {
            inventory.setStack(slot, slot < stacks.size() ? stacks.get(slot) : ItemStack.EMPTY);
        }
    }
}
