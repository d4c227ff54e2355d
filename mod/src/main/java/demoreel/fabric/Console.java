package demoreel.fabric;

import demoreel.core.game.Game.Complaint;
import demoreel.fabric.mixin.CommandManagerAccess;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import net.minecraft.server.command.CommandManager;
import net.minecraft.server.command.CommandOutput;
import net.minecraft.server.command.ServerCommandSource;
import net.minecraft.server.network.ServerPlayerEntity;
import net.minecraft.text.Text;
import net.minecraft.text.TranslatableTextContent;

/** Runs a command and collects its errors. No output reaches the chat, which frames show. */
final class Console implements CommandOutput {
    /**
     * A command block's permission level. It excludes the commands that reach beyond the world:
     * publish, debug and jfr.
     */
    private static final int PERMISSION_LEVEL = 2;

    private final List<Text> errors = new ArrayList<>();

    static Optional<Complaint> run(ServerPlayerEntity player, String command) {
        CommandManager commands = player.server.getCommandManager();
        return listen(player, source -> commands.executeWithPrefix(source, command));
    }

    static Optional<Complaint> check(ServerPlayerEntity player, String command) {
        var parser = player.server.getCommandManager().getDispatcher();
        return listen(player, source -> CommandManagerAccess.demoreel$checkCommand(
                parser.parse(command, source), command, source));
    }

    private static Optional<Complaint> listen(
            ServerPlayerEntity player, Consumer<ServerCommandSource> work) {
        Console console = new Console();
        work.accept(player.getCommandSource().withLevel(PERMISSION_LEVEL).withOutput(console));
        String text = String.join(": ", console.errors.stream().map(Text::getString).toList());
        return console.errors.stream().findFirst().map(first -> new Complaint(keyOf(first), text));
    }

    /** The game wraps each error in an empty text, to make it red. */
    private static String keyOf(Text error) {
        for (Text part : error.getSiblings()) {
            if (part.getContent() instanceof TranslatableTextContent translatable) {
                return translatable.getKey();
            }
        }
        return "";
    }

    @Override
    public void sendMessage(Text message) {
        errors.add(message);
    }

    @Override
    public boolean shouldTrackOutput() {
        return true;
    }

    @Override
    public boolean shouldReceiveFeedback() {
        return false;
    }

    @Override
    public boolean shouldBroadcastConsoleToOps() {
        return false;
    }
}
