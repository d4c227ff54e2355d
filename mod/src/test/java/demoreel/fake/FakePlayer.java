package demoreel.fake;

import demoreel.core.game.Cursor;
import demoreel.core.game.Deed;
import demoreel.core.game.Key;
import demoreel.core.game.Player;
import demoreel.core.game.Ui;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;

/** A player whose only item is dirt. */
public final class FakePlayer implements Player {
    static final String DIRT = "minecraft:dirt";
    private static final int TICKS_TO_DIG = 15;
    private static final int TICKS_BETWEEN_BLOWS = 5;
    private static final double SLOT_SIZE = 0.05;

    public final List<Deed> deeds = new ArrayList<>();
    public Body body = new Body();
    public int[] slots = new int[36];
    public int onCursor;
    public float health = 20;
    public Ui ui = Ui.GAME;
    public Set<Key> down = Set.of();
    public boolean facesMob;
    public int blows;
    private Set<Key> struck = Set.of();
    private int slot;
    private int digging;
    private int recovering;

    /** The slots above the hotbar make a grid, just under the middle of the screen. */
    public static Cursor over(int slot) {
        return new Cursor(0.3 + SLOT_SIZE * (slot % 9), 0.5 + SLOT_SIZE * (slot / 9));
    }

    void renew() {
        body = new Body();
        slots = new int[slots.length];
        onCursor = slot = digging = 0;
        health = 20;
        ui = Ui.GAME;
    }

    void tick(Terrain terrain) {
        body.move(terrain, down);
        recovering = Math.max(recovering - 1, 0);
        if (facesMob && struck.contains(Key.ATTACK)) {
            blows++;
            recovering = TICKS_BETWEEN_BLOWS;
        }
        digging = down.contains(Key.ATTACK) && !facesMob ? digging + 1 : 0;
        body.aim(terrain).ifPresent(aim -> work(terrain, aim));
        struck = Set.of();
    }

    private void work(Terrain terrain, Body.Aim aim) {
        if (digging >= TICKS_TO_DIG) {
            digging = 0;
            terrain.set(aim.block(), false);
            slots[0]++;
            deeds.add(new Deed.Mined(DIRT));
        } else if (struck.contains(Key.USE) && slots[slot] > 0) {
            terrain.set(aim.before(), true);
            slots[slot]--;
            deeds.add(new Deed.Handled(Deed.Verb.PLACE_BLOCK, DIRT, 1));
        }
    }

    @Override
    public Ui ui() {
        return ui;
    }

    @Override
    public int slot() {
        return slot;
    }

    @Override
    public float health() {
        return health;
    }

    @Override
    public boolean readyToStrike() {
        return facesMob && recovering == 0;
    }

    @Override
    public void hold(Set<Key> down, Set<Key> struck) {
        this.down = down;
        this.struck = struck;
    }

    @Override
    public void turn(double yaw, double pitch) {
        body.yaw += (float) yaw;
        body.pitch = Math.clamp(body.pitch + (float) pitch, -90f, 90f);
    }

    @Override
    public void select(int slot) {
        this.slot = slot;
    }

    @Override
    public void drop() {
        dropOne(slot);
    }

    @Override
    public void openInventory() {
        ui = Ui.INVENTORY;
    }

    @Override
    public void closeScreen() {
        ui = Ui.GAME;
    }

    @Override
    public void click(Cursor at, boolean primary, boolean shifted) {
        slotAt(at).ifPresent(under -> {
            if (shifted) {
                slots[0] += slots[under];
                slots[under] = 0;
            } else {
                int taken = primary ? slots[under] : (slots[under] + 1) / 2;
                int put = onCursor == 0 ? -taken : primary ? onCursor : 1;
                slots[under] += put;
                onCursor -= put;
            }
        });
    }

    @Override
    public void swap(Cursor at, int slot) {
        slotAt(at).ifPresent(under -> {
            int was = slots[under];
            slots[under] = slots[slot];
            slots[slot] = was;
        });
    }

    @Override
    public void dropFrom(Cursor at) {
        slotAt(at).ifPresent(this::dropOne);
    }

    private void dropOne(int from) {
        if (slots[from] > 0) {
            slots[from]--;
            deeds.add(new Deed.Handled(Deed.Verb.DROP, DIRT, 1));
        }
    }

    private OptionalInt slotAt(Cursor at) {
        for (int slot = HOTBAR_SLOTS; slot < slots.length; slot++) {
            double off =
                    Math.max(Math.abs(at.x() - over(slot).x()), Math.abs(at.y() - over(slot).y()));
            if (off < SLOT_SIZE / 2) {
                return OptionalInt.of(slot);
            }
        }
        return OptionalInt.empty();
    }
}
