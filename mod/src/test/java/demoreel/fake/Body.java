package demoreel.fake;

import demoreel.core.game.Key;
import demoreel.core.game.Place;
import demoreel.core.game.Snapshot;
import demoreel.fake.Terrain.Cell;
import java.util.Optional;
import java.util.Set;

/** A point that walks, jumps and falls at about Minecraft's speeds. Nothing stops it sideways. */
public final class Body {
    private static final double EYES = 1.62;
    private static final double REACH = 4.5;

    /** The block looked at, and the empty cell before it. */
    record Aim(Cell block, Cell before) {}

    public double x = 0.5;
    public double y = Terrain.GROUND;
    public double z = 0.5;
    public float yaw; // It is never wrapped, as in the game.
    public float pitch;
    private Place velocity = new Place(0, 0, 0);
    private boolean onGround = true;

    void move(Terrain terrain, Set<Key> keys) {
        double speed = keys.contains(Key.SNEAK) ? 0.065 : keys.contains(Key.SPRINT) ? 0.28 : 0.215;
        double forward = speed * axis(keys, Key.FORWARD, Key.BACK);
        double right = speed * axis(keys, Key.RIGHT, Key.LEFT);
        double sin = Math.sin(Math.toRadians(yaw));
        double cos = Math.cos(Math.toRadians(yaw));
        double rise =
                onGround && keys.contains(Key.JUMP) ? 0.42 : Math.max(velocity.y() - 0.08, -0.9);
        velocity = new Place(-forward * sin - right * cos, rise, forward * cos - right * sin);
        x += velocity.x();
        y += velocity.y();
        z += velocity.z();
        onGround = terrain.solid(Cell.at(x, y, z));
        if (onGround) {
            y = Math.floor(y) + 1;
            velocity = new Place(velocity.x(), 0, velocity.z());
        }
    }

    Optional<Aim> aim(Terrain terrain) {
        double level = Math.cos(Math.toRadians(pitch));
        Cell before = null;
        for (double far = 0; far < REACH; far += 0.05) {
            Cell cell = Cell.at(
                    x - far * level * Math.sin(Math.toRadians(yaw)),
                    y + EYES - far * Math.sin(Math.toRadians(pitch)),
                    z + far * level * Math.cos(Math.toRadians(yaw)));
            if (terrain.solid(cell)) {
                return Optional.of(new Aim(cell, before == null ? cell : before));
            }
            before = cell;
        }
        return Optional.empty();
    }

    Snapshot.Pose pose() {
        return new Snapshot.Pose(new Place(x, y, z), velocity, yaw, pitch, onGround, 0);
    }

    private static int axis(Set<Key> keys, Key plus, Key minus) {
        return (keys.contains(plus) ? 1 : 0) - (keys.contains(minus) ? 1 : 0);
    }
}
