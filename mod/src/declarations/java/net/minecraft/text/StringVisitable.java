package net.minecraft.text;

public interface StringVisitable {}
