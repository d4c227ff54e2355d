package net.minecraft.server.command;

import com.mojang.brigadier.CommandDispatcher;
import com.mojang.brigadier.ParseResults;
import com.mojang.brigadier.context.ContextChain;

public abstract class CommandManager {
    private static native ContextChain<ServerCommandSource> checkCommand(
            ParseResults<ServerCommandSource> parseResults,
            String command,
            ServerCommandSource source);
    public native void executeWithPrefix(ServerCommandSource source, String command);
    public native CommandDispatcher<ServerCommandSource> getDispatcher();
}
