package com.mojang.brigadier;

public abstract class CommandDispatcher<S> {
    public native ParseResults<S> parse(String command, S source);
}
