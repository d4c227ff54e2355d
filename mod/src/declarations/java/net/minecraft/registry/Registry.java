package net.minecraft.registry;

import java.util.stream.Stream;
import net.minecraft.util.Identifier;

public interface Registry<T> {
    Identifier getId(T value);
    Stream<T> stream();
}
