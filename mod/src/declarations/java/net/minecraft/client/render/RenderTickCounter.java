package net.minecraft.client.render;

public interface RenderTickCounter {
    RenderTickCounter ONE = null;

    abstract class Dynamic implements RenderTickCounter {
        private float tickDelta;
        public native int beginRenderTick(long timeMillis, boolean tick);
    }
}
