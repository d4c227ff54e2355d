package net.minecraft.world;

import java.util.List;
import net.minecraft.entity.Entity;
import net.minecraft.util.math.Box;

public interface EntityView {
    List<Entity> getOtherEntities(Entity except, Box box);
}
