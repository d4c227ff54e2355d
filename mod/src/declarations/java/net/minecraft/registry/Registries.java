package net.minecraft.registry;

import net.minecraft.item.Item;
import net.minecraft.stat.StatType;

public abstract class Registries {
    public static DefaultedRegistry<Item> ITEM;
    public static Registry<StatType<?>> STAT_TYPE;
}
