package com.mojang.brigadier.context;

public abstract class ContextChain<S> {}
