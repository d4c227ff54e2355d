package net.minecraft.server.command;

import net.minecraft.text.Text;

public interface CommandOutput {
    void sendMessage(Text message);
    boolean shouldBroadcastConsoleToOps();
    boolean shouldReceiveFeedback();
    boolean shouldTrackOutput();
}
