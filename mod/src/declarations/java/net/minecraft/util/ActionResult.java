package net.minecraft.util;

public enum ActionResult {}
