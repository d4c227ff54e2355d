package com.mojang.datafixers.util;

public abstract class Pair<F, S> {
    public native F getFirst();
}
