package org.spongepowered.asm.mixin.gen;

public @interface Accessor {
    String value();
}
