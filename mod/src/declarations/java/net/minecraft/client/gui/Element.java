package net.minecraft.client.gui;

public interface Element {}
