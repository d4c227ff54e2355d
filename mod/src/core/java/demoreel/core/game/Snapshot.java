package demoreel.core.game;

import java.util.List;

/** The player and their surroundings at one moment, in the game's own units. */
public record Snapshot(
        Ticks ticks,
        long worldSeed,
        Vitals vitals,
        Pose pose,
        Inventory inventory,
        Surroundings around) {

    /** The tick counts of the game's client and server. Each counts from its own start. */
    public record Ticks(long client, long server) {}

    public record Vitals(
            float health,
            float maxHealth,
            int food,
            int armor,
            int air,
            int experience,
            float levelProgress,
            boolean onFire) {}

    /** The yaw is as the game has it, which may be many turns from zero. */
    public record Pose(
            Place place, Place velocity, float yaw, float pitch, boolean onGround, float fallen) {}

    public record Stack(int id, String item, int count) {}

    /** The 36 slots of the observation come first, then armour, off hand and cursor. */
    public record Inventory(List<Stack> stacks, int slot) {
        public static final int OBSERVED = 36;
    }

    /** {@code hostileDistances} covers the hostile mobs within {@link #REACH} blocks. */
    public record Surroundings(
            long dayTime,
            boolean raining,
            int light,
            boolean seesSky,
            boolean submerged,
            List<Float> hostileDistances) {
        public static final float REACH = 16;
    }
}
