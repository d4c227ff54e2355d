package net.minecraft.util;

public enum Hand {}
