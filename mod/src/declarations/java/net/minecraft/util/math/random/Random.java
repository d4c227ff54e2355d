package net.minecraft.util.math.random;

public interface Random {
    void setSeed(long seed);
}
