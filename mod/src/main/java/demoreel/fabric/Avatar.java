package demoreel.fabric;

import demoreel.core.game.Cursor;
import demoreel.core.game.Key;
import demoreel.core.game.Player;
import demoreel.core.game.Ui;
import demoreel.fabric.mixin.HandledScreenAccess;
import demoreel.fabric.mixin.KeyBindingAccess;
import demoreel.fabric.mixin.MinecraftClientAccess;
import java.util.Set;
import net.minecraft.client.MinecraftClient;
import net.minecraft.client.gui.screen.ChatScreen;
import net.minecraft.client.gui.screen.DeathScreen;
import net.minecraft.client.gui.screen.ingame.HandledScreen;
import net.minecraft.client.gui.screen.ingame.InventoryScreen;
import net.minecraft.client.option.GameOptions;
import net.minecraft.client.option.KeyBinding;
import net.minecraft.network.packet.c2s.play.UpdateSelectedSlotC2SPacket;
import net.minecraft.screen.slot.Slot;
import net.minecraft.screen.slot.SlotActionType;

/** Controls the client's player, whether or not the window has the focus. */
public final class Avatar implements Player {
    /** The degrees in one unit of the arguments of {@code changeLookDirection}. */
    public static final double DEGREES_PER_UNIT = 0.15;
    /**
     * The game's attack cooldown after a miss, in ticks. Opening a screen sets a far longer
     * cooldown, which would otherwise end only when the attack key is released.
     */
    private static final int LONGEST_COOLDOWN = 10;

    private final MinecraftClient client;
    private boolean playing;
    private boolean shifted;

    Avatar(MinecraftClient client) {
        this.client = client;
    }

    /** While this is true, the game must not read the real keyboard and mouse. */
    public boolean isPlaying() {
        return playing;
    }

    public boolean holdsShift() {
        return shifted;
    }

    static KeyBinding bindingOf(GameOptions options, Key key) {
        return switch (key) {
            case FORWARD -> options.forwardKey;
            case BACK -> options.backKey;
            case LEFT -> options.leftKey;
            case RIGHT -> options.rightKey;
            case JUMP -> options.jumpKey;
            case SPRINT -> options.sprintKey;
            case SNEAK -> options.sneakKey;
            case ATTACK -> options.attackKey;
            case USE -> options.useKey;
        };
    }

    void playing(Runnable work) {
        playing = true;
        try {
            work.run();
        } finally {
            playing = shifted = false;
        }
    }

    @Override
    public Ui ui() {
        return switch (client.currentScreen) {
            case null -> Ui.GAME;
            case InventoryScreen screen -> Ui.INVENTORY;
            case HandledScreen<?> screen -> Ui.CONTAINER;
            case ChatScreen screen -> Ui.CHAT;
            case DeathScreen screen -> Ui.DEATH;
            default -> Ui.OTHER;
        };
    }

    @Override
    public int slot() {
        return client.player.getInventory().selectedSlot;
    }

    @Override
    public float health() {
        return client.player.getHealth();
    }

    @Override
    public boolean readyToStrike() {
        client.gameRenderer.updateCrosshairTarget(1);
        return client.targetedEntity != null && client.player.getAttackCooldownProgress(0) >= 1;
    }

    /** Sets the fields, since under Toggle Sneak or Toggle Sprint the setter would toggle. */
    @Override
    public void hold(Set<Key> down, Set<Key> struck) {
        for (Key key : Key.values()) {
            KeyBindingAccess binding = (KeyBindingAccess) bindingOf(client.options, key);
            binding.demoreel$setPressed(down.contains(key));
            binding.demoreel$setTimesPressed(struck.contains(key) ? 1 : 0);
        }
        MinecraftClientAccess access = (MinecraftClientAccess) client;
        if (access.demoreel$getAttackCooldown() > LONGEST_COOLDOWN) {
            access.demoreel$setAttackCooldown(0);
        }
    }

    @Override
    public void turn(double yaw, double pitch) {
        playing(() -> client.player.changeLookDirection(
                yaw / DEGREES_PER_UNIT, pitch / DEGREES_PER_UNIT));
    }

    /** Tells the server now. The game would wait a tick, so a drop would use the old slot. */
    @Override
    public void select(int slot) {
        client.player.getInventory().selectedSlot = slot;
        client.player.networkHandler.sendPacket(new UpdateSelectedSlotC2SPacket(slot));
    }

    @Override
    public void drop() {
        client.player.dropSelectedItem(false);
    }

    @Override
    public void openInventory() {
        if (client.interactionManager.hasRidingInventory()) {
            client.player.openRidingInventory();
        } else {
            client.setScreen(new InventoryScreen(client.player));
        }
    }

    @Override
    public void closeScreen() {
        if (client.currentScreen != null && client.currentScreen.shouldCloseOnEsc()) {
            client.currentScreen.close();
        }
    }

    /** Only screens with slots take clicks. Others have buttons that quit, or open a browser. */
    @Override
    public void click(Cursor at, boolean primary, boolean shifted) {
        if (client.currentScreen instanceof HandledScreen<?> screen) {
            // The game times double clicks by the wall clock, so a quick policy's clicks would all
            // count as double.
            ((HandledScreenAccess) screen).demoreel$setLastButtonClickTime(0);
            int button = primary ? 0 : 1;
            this.shifted = shifted;
            playing(() -> {
                screen.mouseClicked(at.x() * screen.width, at.y() * screen.height, button);
                screen.mouseReleased(at.x() * screen.width, at.y() * screen.height, button);
            });
        }
    }

    @Override
    public void swap(Cursor at, int slot) {
        pressOver(at, slot, SlotActionType.SWAP);
    }

    @Override
    public void dropFrom(Cursor at) {
        pressOver(at, 0, SlotActionType.THROW);
    }

    private void pressOver(Cursor at, int button, SlotActionType action) {
        if (client.currentScreen instanceof HandledScreen<?> screen) {
            Slot slot = ((HandledScreenAccess) screen)
                    .demoreel$getSlotAt(at.x() * screen.width, at.y() * screen.height);
            var handler = client.player.currentScreenHandler;
            if (slot != null && handler.getCursorStack().isEmpty()) {
                client.interactionManager.clickSlot(
                        handler.syncId, slot.id, button, action, client.player);
            }
        }
    }
}
