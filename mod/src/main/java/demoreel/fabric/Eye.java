package demoreel.fabric;

import demoreel.core.game.Picture;
import net.minecraft.client.MinecraftClient;
import net.minecraft.client.gl.Framebuffer;
import net.minecraft.client.option.SimpleOption;
import net.minecraft.client.render.ChunkBuilderMode;
import net.minecraft.client.render.RenderTickCounter;
import net.minecraft.client.texture.NativeImage;
import net.minecraft.util.math.BlockPos;

/**
 * Renders extra frames that the window never shows. An observation therefore always shows the end
 * of a tick, while the window moves smoothly between ticks. No step waits for the monitor.
 */
final class Eye {
    /** The setting called Fully Blocking. With any other setting, a broken block may still show. */
    private static final int BUILD_NEARBY_TERRAIN_AT_ONCE = 2;

    private Eye() {}

    static Picture picture(MinecraftClient client) {
        render(client);
        Framebuffer buffer = client.getFramebuffer();
        try (NativeImage image =
                new NativeImage(buffer.textureWidth, buffer.textureHeight, false)) {
            buffer.beginRead();
            image.loadFromTextureImage(0, false);
            buffer.endRead();
            return new Picture(buffer.textureWidth, buffer.textureHeight, image.copyPixelsRgba());
        }
    }

    /** Renders, which makes the game build terrain, and returns whether the terrain is complete. */
    static boolean drawsAllTerrain(MinecraftClient client) {
        // Else a change of time would darken the sky, but not the ground.
        client.gameRenderer.getLightmapTextureManager().tick();
        render(client);
        BlockPos eye = client.gameRenderer.getCamera().getBlockPos();
        return (client.world.isOutOfHeightLimit(eye) || client.worldRenderer.isRenderingReady(eye))
                && client.worldRenderer.isTerrainRenderComplete();
    }

    private static void render(MinecraftClient client) {
        client.getToastManager().clear(); // They come and go by the wall clock.
        SimpleOption<ChunkBuilderMode> building = client.options.getChunkBuilderMode();
        ChunkBuilderMode chosen = building.getValue();
        building.setValue(ChunkBuilderMode.get(BUILD_NEARBY_TERRAIN_AT_ONCE));
        client.getFramebuffer().beginWrite(true);
        try {
            client.gameRenderer.render(RenderTickCounter.ONE, true);
        } finally {
            client.getFramebuffer().endWrite();
            building.setValue(chosen);
        }
    }
}
