package net.minecraft.client.gui.screen;

public abstract class DeathScreen extends Screen {}
