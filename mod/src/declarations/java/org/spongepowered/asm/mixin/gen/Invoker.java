package org.spongepowered.asm.mixin.gen;

public @interface Invoker {
    String value();
}
