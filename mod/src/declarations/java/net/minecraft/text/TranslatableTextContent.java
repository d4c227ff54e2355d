package net.minecraft.text;

public abstract class TranslatableTextContent implements TextContent {
    public native String getKey();
}
