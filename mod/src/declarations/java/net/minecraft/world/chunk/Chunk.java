package net.minecraft.world.chunk;

import net.minecraft.world.BlockView;

public abstract class Chunk implements BlockView {}
