package org.spongepowered.asm.mixin;

public @interface Shadow {}
