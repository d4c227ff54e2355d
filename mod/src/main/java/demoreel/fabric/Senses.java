package demoreel.fabric;

import demoreel.core.game.Place;
import demoreel.core.game.Snapshot;
import demoreel.core.game.Snapshot.Surroundings;
import demoreel.core.wire.Greeting;
import demoreel.fabric.mixin.MinecraftClientAccess;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.minecraft.client.MinecraftClient;
import net.minecraft.entity.Entity;
import net.minecraft.entity.mob.Monster;
import net.minecraft.inventory.Inventory;
import net.minecraft.item.Item;
import net.minecraft.item.ItemStack;
import net.minecraft.registry.Registries;
import net.minecraft.server.network.ServerPlayerEntity;
import net.minecraft.server.world.ServerWorld;
import net.minecraft.util.Identifier;
import net.minecraft.util.math.BlockPos;
import net.minecraft.util.math.Vec3d;

/** Reads each value where it is decided: motion on the client, and the rest on the server. */
final class Senses {
    private static final int TICKS_IN_DAY = 24_000;

    private Senses() {}

    static Snapshot look(MinecraftClient client, ServerLink link) {
        long clientTicks = ((MinecraftClientAccess) client).demoreel$getUptimeInTicks();
        Snapshot.Pose pose = pose(client.player);
        int slot = client.player.getInventory().selectedSlot;
        return link.call(player -> {
            // Otherwise an item picked up in this tick would not show until the next tick.
            player.currentScreenHandler.sendContentUpdates();
            return new Snapshot(
                    new Snapshot.Ticks(clientTicks, player.server.getTicks()),
                    player.getServerWorld().getSeed(),
                    vitals(player),
                    pose,
                    new Snapshot.Inventory(stacks(player), slot),
                    surroundings(player));
        });
    }

    /** Searches as far, and as finely, as {@code /locate biome} does. */
    static Optional<Place> findBiome(ServerWorld world, String name, Place from) {
        BlockPos start = BlockPos.ofFloored(from.x(), from.y(), from.z());
        return Optional.ofNullable(Identifier.tryParse(name))
                .map(id -> world.locateBiome(biome -> biome.matchesId(id), start, 6400, 32, 64))
                .map(found -> placeOf(found.getFirst().toCenterPos()));
    }

    static List<Greeting.Item> items() {
        return Registries.ITEM.stream()
                .map(item -> new Greeting.Item(nameOf(item), item.getMaxCount()))
                .toList();
    }

    static String nameOf(Item item) {
        return String.valueOf(Registries.ITEM.getId(item));
    }

    private static Snapshot.Pose pose(Entity player) {
        return new Snapshot.Pose(
                placeOf(player.getPos()),
                placeOf(player.getVelocity()),
                player.getYaw(),
                player.getPitch(),
                player.isOnGround(),
                player.fallDistance);
    }

    private static Snapshot.Vitals vitals(ServerPlayerEntity player) {
        return new Snapshot.Vitals(
                player.getHealth(),
                player.getMaxHealth(),
                player.getHungerManager().getFoodLevel(),
                player.getArmor(),
                player.getAir(),
                player.totalExperience,
                player.experienceProgress,
                player.isOnFire());
    }

    private static List<Snapshot.Stack> stacks(ServerPlayerEntity player) {
        Inventory inventory = player.getInventory();
        Stream<ItemStack> slots =
                IntStream.range(0, inventory.size()).mapToObj(inventory::getStack);
        return Stream.concat(slots, Stream.of(player.currentScreenHandler.getCursorStack()))
                .map(stack -> new Snapshot.Stack(
                        Item.getRawId(stack.getItem()), nameOf(stack.getItem()), stack.getCount()))
                .toList();
    }

    private static Surroundings surroundings(ServerPlayerEntity player) {
        ServerWorld world = player.getServerWorld();
        List<Float> hostiles = world
                .getOtherEntities(player, player.getBoundingBox().expand(Surroundings.REACH))
                .stream()
                .filter(entity -> entity instanceof Monster && entity.isAlive())
                .map(player::distanceTo)
                .filter(distance -> distance < Surroundings.REACH)
                .toList();
        return new Surroundings(
                world.getTimeOfDay() % TICKS_IN_DAY,
                world.isRaining(),
                world.getLightLevel(player.getBlockPos()),
                world.isSkyVisible(player.getBlockPos()),
                player.isSubmergedInWater(),
                hostiles);
    }

    private static Place placeOf(Vec3d vector) {
        return new Place(vector.x, vector.y, vector.z);
    }
}
