package net.minecraft.text;

public interface TextContent {}
