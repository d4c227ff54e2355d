package net.minecraft.client.gui.screen;

public abstract class Overlay {}
