package com.mojang.brigadier;

public abstract class ParseResults<S> {}
