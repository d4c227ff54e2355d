package net.minecraft.server.command;

public abstract class ServerCommandSource {
    public native ServerCommandSource withLevel(int level);
    public native ServerCommandSource withOutput(CommandOutput output);
}
