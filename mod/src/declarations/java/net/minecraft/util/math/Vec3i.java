package net.minecraft.util.math;

public abstract class Vec3i {}
