package net.minecraft.text;

import com.mojang.brigadier.Message;
import java.util.List;

public interface Text extends Message, StringVisitable {
    TextContent getContent();
    List<Text> getSiblings();
}
