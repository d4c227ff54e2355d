package net.minecraft.client;

import net.minecraft.client.gl.Framebuffer;
import net.minecraft.client.gui.hud.InGameHud;
import net.minecraft.client.gui.screen.Overlay;
import net.minecraft.client.gui.screen.Screen;
import net.minecraft.client.network.ClientPlayerEntity;
import net.minecraft.client.network.ClientPlayerInteractionManager;
import net.minecraft.client.option.GameOptions;
import net.minecraft.client.render.GameRenderer;
import net.minecraft.client.render.WorldRenderer;
import net.minecraft.client.toast.ToastManager;
import net.minecraft.client.util.Window;
import net.minecraft.client.world.ClientWorld;
import net.minecraft.entity.Entity;
import net.minecraft.server.integrated.IntegratedServer;
import net.minecraft.util.thread.ThreadExecutor;

public abstract class MinecraftClient extends ThreadExecutor<Runnable> {
    protected int attackCooldown;
    public Screen currentScreen;
    public GameRenderer gameRenderer;
    public InGameHud inGameHud;
    public ClientPlayerInteractionManager interactionManager;
    public Mouse mouse;
    public GameOptions options;
    private boolean paused;
    public ClientPlayerEntity player;
    public Entity targetedEntity;
    private long uptimeInTicks;
    public ClientWorld world;
    public WorldRenderer worldRenderer;
    public native void disconnect(Screen disconnectionScreen, boolean transferring);
    public native Framebuffer getFramebuffer();
    public static native MinecraftClient getInstance();
    public native Overlay getOverlay();
    public native IntegratedServer getServer();
    public native ToastManager getToastManager();
    public native Window getWindow();
    public native boolean isWindowFocused();
    public native void openGameMenu(boolean pauseOnly);
    private native void render(boolean tick);
    public native void setScreen(Screen screen);
    public native void tick();
    public native void updateWindowTitle();
}
