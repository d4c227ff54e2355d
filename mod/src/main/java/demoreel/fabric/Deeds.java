package demoreel.fabric;

import demoreel.core.game.Deed;
import demoreel.core.game.Deed.Verb;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import net.minecraft.item.BlockItem;
import net.minecraft.recipe.Recipe;
import net.minecraft.recipe.RecipeEntry;
import net.minecraft.registry.Registries;
import net.minecraft.server.network.ServerPlayerEntity;
import net.minecraft.stat.Stat;

/** Learns what the player does from the game's own statistics. */
public final class Deeds {
    private final List<Deed> heard = new ArrayList<>();
    private boolean listening;

    public <T> void counted(ServerPlayerEntity player, Stat<T> stat, int amount) {
        String name = String.valueOf(stat.getType().getRegistry().getId(stat.getValue()));
        // A carrot is a BlockItem, but eating a carrot places no block.
        boolean placed = stat.getValue() instanceof BlockItem && !player.isUsingItem();
        Verb use = placed ? Verb.PLACE_BLOCK : Verb.USE_ITEM;
        switch (String.valueOf(Registries.STAT_TYPE.getId(stat.getType()))) {
            case "minecraft:mined" -> add(new Deed.Mined(name));
            case "minecraft:killed" -> add(new Deed.Killed(name));
            case "minecraft:used" -> add(new Deed.Handled(use, name, amount));
            case "minecraft:crafted" -> add(new Deed.Handled(Verb.CRAFT_ITEM, name, amount));
            case "minecraft:picked_up" -> add(new Deed.Handled(Verb.PICKUP, name, amount));
            case "minecraft:dropped" -> add(new Deed.Handled(Verb.DROP, name, amount));
            default -> {
                if (name.equals("minecraft:deaths")) {
                    add(new Deed.Died());
                }
            }
        }
    }

    public void willUnlock(ServerPlayerEntity player, Collection<RecipeEntry<?>> recipes) {
        for (RecipeEntry<?> entry : recipes) {
            Recipe<?> recipe = entry.value();
            if (!recipe.isIgnoredInRecipeBook() && !player.getRecipeBook().contains(entry)) {
                var result = recipe.getResult(player.getServerWorld().getRegistryManager());
                add(new Deed.Unlocked(String.valueOf(entry.id()), Senses.nameOf(result.getItem())));
            }
        }
    }

    synchronized void start() {
        listening = true;
    }

    synchronized void stop() {
        listening = false;
        heard.clear();
    }

    synchronized List<Deed> take() {
        List<Deed> taken = List.copyOf(heard);
        heard.clear();
        return taken;
    }

    private synchronized void add(Deed deed) {
        if (listening) {
            heard.add(deed);
        }
    }
}
