package demoreel.fabric;

import demoreel.core.game.Deed;
import demoreel.core.game.Game;
import demoreel.core.game.Picture;
import demoreel.core.game.Place;
import demoreel.core.game.Player;
import demoreel.core.game.Snapshot;
import demoreel.fabric.mixin.MinecraftClientAccess;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import net.minecraft.client.MinecraftClient;
import net.minecraft.client.gui.screen.Screen;
import net.minecraft.client.option.KeyBinding;
import net.minecraft.server.network.ServerPlayerEntity;

/** The real game, as the core sees it. */
final class Minecraft implements Game {
    private final MinecraftClient client;
    private final ServerLink link;
    private final Changes changes;
    private final Deeds deeds;
    private final Avatar avatar;
    private final Menu menu;
    private Origin origin;

    Minecraft(
            MinecraftClient client,
            ServerLink link,
            Changes changes,
            Deeds deeds,
            Avatar avatar,
            Menu menu) {
        this.client = client;
        this.link = link;
        this.changes = changes;
        this.deeds = deeds;
        this.avatar = avatar;
        this.menu = menu;
    }

    @Override
    public boolean inWorld() {
        return link.connected() && !client.getServer().isRemote();
    }

    @Override
    public boolean paused() {
        return menu.isOpen();
    }

    @Override
    public boolean focused() {
        return client.isWindowFocused();
    }

    @Override
    public void show(String notice) {
        client.getWindow().setTitle(notice);
    }

    @Override
    public void freeze() {
        link.setFrozen(true);
        menu.forget();
        KeyBinding.unpressAll();
        returnToPlay();
        origin = link.call(player -> {
            changes.start();
            deeds.start();
            return Origin.of(player);
        });
    }

    @Override
    public void putBack() {
        if (origin != null && link.connected()) {
            returnToPlay();
            link.run(player -> {
                restoreWorld(player);
                origin.putBack(player);
            });
        }
    }

    @Override
    public void thaw() {
        origin = null;
        changes.stop();
        deeds.stop();
        avatar.hold(Set.of(), Set.of());
        link.setFrozen(false);
        client.updateWindowTitle();
    }

    @Override
    public void renew(long seed, boolean keepWorld) {
        returnToPlay();
        link.run(player -> {
            if (!keepWorld) {
                restoreWorld(player);
            }
            origin.renew(player, seed);
        });
        client.setScreen(null); // Respawning, or changing dimension, shows a loading screen.
        client.inGameHud.getChatHud().clear(false);
        avatar.select(0);
    }

    @Override
    public boolean catchUp() {
        link.run(player -> {
            changes.send(player);
            Sky.send(player);
            player.networkHandler.chunkDataSender.sendChunkBatches(player);
        });
        return Eye.drawsAllTerrain(client);
    }

    @Override
    public void tickClient() {
        // Some screens, such as a book, would pause the game. Only the person's menu may pause it.
        ((MinecraftClientAccess) client).demoreel$setPaused(false);
        avatar.playing(client::tick);
    }

    @Override
    public void tickServer() {
        link.run(player -> {
            link.tick(player);
            changes.markSent();
        });
    }

    @Override
    public Optional<Complaint> run(String command) {
        return link.call(player -> Console.run(player, command));
    }

    @Override
    public Optional<Complaint> check(String command) {
        return link.call(player -> Console.check(player, command));
    }

    @Override
    public Optional<Place> findBiome(String name, Place from) {
        return link.call(player -> Senses.findBiome(player.getServerWorld(), name, from));
    }

    @Override
    public Player player() {
        return avatar;
    }

    @Override
    public List<Deed> deeds() {
        return deeds.take();
    }

    @Override
    public Snapshot look() {
        return Senses.look(client, link);
    }

    @Override
    public Picture draw() {
        return Eye.picture(client);
    }

    private void restoreWorld(ServerPlayerEntity player) {
        changes.undo(player.server);
        origin.sky().restore(player.server);
    }

    /**
     * Closes any screen and asks to respawn. The server ignores the request if the player lives.
     */
    private void returnToPlay() {
        Screen screen = client.currentScreen;
        if (screen != null && screen.shouldCloseOnEsc()) {
            screen.close();
        }
        client.setScreen(null);
        client.player.requestRespawn();
    }
}
