package demoreel.fabric;

import net.minecraft.network.packet.s2c.play.GameStateChangeS2CPacket;
import net.minecraft.server.MinecraftServer;
import net.minecraft.server.network.ServerPlayerEntity;
import net.minecraft.server.world.ServerWorld;
import net.minecraft.world.Difficulty;
import net.minecraft.world.WorldProperties;

/** The time, the weather and the difficulty. For the server's thread only. */
record Sky(long time, boolean raining, boolean thundering, Difficulty difficulty) {
    static Sky of(MinecraftServer server) {
        WorldProperties now = server.getOverworld().getLevelProperties();
        return new Sky(
                now.getTimeOfDay(), now.isRaining(), now.isThundering(), now.getDifficulty());
    }

    /**
     * Sends the time and the weather now. The game would take up to a second to send the time, and
     * five seconds to fade the rain.
     */
    static void send(ServerPlayerEntity player) {
        Sky sky = of(player.server);
        float rain = sky.raining ? 1 : 0;
        float thunder = sky.thundering ? 1 : 0;
        ServerWorld overworld = player.server.getOverworld();
        overworld.setRainGradient(rain);
        overworld.setThunderGradient(thunder);
        overworld.calculateAmbientDarkness();
        player.server.sendTimeUpdatePackets();
        if (player.getServerWorld() == overworld) {
            player.networkHandler.sendPacket(new GameStateChangeS2CPacket(
                    GameStateChangeS2CPacket.RAIN_GRADIENT_CHANGED, rain));
            player.networkHandler.sendPacket(new GameStateChangeS2CPacket(
                    GameStateChangeS2CPacket.THUNDER_GRADIENT_CHANGED, thunder));
        }
    }

    /** The weather gets no duration, so the game draws it from the generator that a reset seeds. */
    void restore(MinecraftServer server) {
        server.getOverworld().setTimeOfDay(time);
        server.getOverworld().setWeather(0, 0, raining, thundering);
        server.setDifficulty(difficulty, true);
    }
}
