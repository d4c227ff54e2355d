package demoreel.fabric;

import demoreel.core.play.Input;
import demoreel.core.play.Lockstep;
import demoreel.core.wire.Address;
import demoreel.core.wire.Greeting;
import demoreel.core.wire.Limits;
import demoreel.core.wire.Server;
import java.io.IOException;
import net.fabricmc.api.ClientModInitializer;
import net.fabricmc.loader.api.FabricLoader;
import net.minecraft.client.MinecraftClient;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The mod's entry point. Its parts are static, because a mixin can reach only statics. */
public final class Bridge implements ClientModInitializer {
    private static final Logger LOG = LoggerFactory.getLogger(Bridge.class);
    private static final MinecraftClient CLIENT = MinecraftClient.getInstance();
    private static final Input INPUT = new Input();
    private static final Menu MENU = new Menu(CLIENT);

    public static final ServerLink LINK = new ServerLink(CLIENT);
    public static final Changes CHANGES = new Changes();
    public static final Deeds DEEDS = new Deeds();
    public static final Avatar AVATAR = new Avatar(CLIENT);
    public static final Lockstep LOCKSTEP = new Lockstep(
            new Minecraft(CLIENT, LINK, CHANGES, DEEDS, AVATAR, MENU), INPUT, System::nanoTime);
    public static final Devices DEVICES = new Devices(CLIENT, LOCKSTEP, INPUT, MENU);

    @Override
    public void onInitializeClient() {
        var greeting = new Greeting(versionOf("demoreel"), versionOf("minecraft"), Senses::items);
        try {
            Server server = Server.start(Address.configured(), LOCKSTEP, greeting, Limits.USUAL);
            LOG.info("The bridge listens on {}.", server.address());
        } catch (IOException | IllegalArgumentException failure) {
            LOG.error("{} The game goes on without it.", failure.getMessage());
        }
    }

    private static String versionOf(String mod) {
        var container = FabricLoader.getInstance().getModContainer(mod).orElseThrow();
        return container.getMetadata().getVersion().getFriendlyString();
    }
}
