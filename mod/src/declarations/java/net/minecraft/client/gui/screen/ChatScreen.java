package net.minecraft.client.gui.screen;

public abstract class ChatScreen extends Screen {}
