package net.minecraft.entity;

import java.util.Set;
import java.util.UUID;
import net.minecraft.server.command.CommandOutput;
import net.minecraft.server.command.ServerCommandSource;
import net.minecraft.util.math.BlockPos;
import net.minecraft.util.math.Box;
import net.minecraft.util.math.Vec3d;
import net.minecraft.util.math.random.Random;
import net.minecraft.world.entity.EntityLike;

public abstract class Entity implements EntityLike, CommandOutput {
    public float fallDistance;
    public native boolean addCommandTag(String tag);
    public native void changeLookDirection(double cursorDeltaX, double cursorDeltaY);
    public native void discard();
    public native float distanceTo(Entity entity);
    public native void extinguish();
    public native int getAir();
    public native BlockPos getBlockPos();
    public native Box getBoundingBox();
    public native ServerCommandSource getCommandSource();
    public native Set<String> getCommandTags();
    public native int getMaxAir();
    public native float getPitch();
    public native Vec3d getPos();
    public native Random getRandom();
    public native UUID getUuid();
    public native Vec3d getVelocity();
    public native float getYaw();
    public native boolean isAlive();
    public native boolean isOnFire();
    public native boolean isOnGround();
    public native boolean isSubmergedInWater();
    public native void setAir(int air);
    public native void setFrozenTicks(int frozenTicks);
    public native void setVelocity(double x, double y, double z);
}
