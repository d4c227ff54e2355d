package net.minecraft.world;

public enum Difficulty {}
