package demoreel.fabric.mixin;

import com.mojang.brigadier.ParseResults;
import com.mojang.brigadier.context.ContextChain;
import net.minecraft.server.command.CommandManager;
import net.minecraft.server.command.ServerCommandSource;
import org.spongepowered.asm.mixin.Mixin;
import org.spongepowered.asm.mixin.gen.Invoker;

@Mixin(CommandManager.class)
public interface CommandManagerAccess {
    /** Reports any parse error to the source, just as running the command would. */
    @Invoker("checkCommand")
    static ContextChain<ServerCommandSource> demoreel$checkCommand(
            ParseResults<ServerCommandSource> parsed, String command, ServerCommandSource source) {
        throw new AssertionError("Mixin replaces this body");
    }
}
