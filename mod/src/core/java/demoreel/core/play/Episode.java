package demoreel.core.play;

import static demoreel.core.Refusal.Code.GAME_FAILED;

import demoreel.core.game.Cursor;
import demoreel.core.game.Game;
import demoreel.core.game.Snapshot;
import demoreel.core.game.Ui;
import java.util.OptionalInt;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/** Plans each request, from one reset to the next. */
final class Episode {
    /** Enough for the player to land, and for the hand and the camera to come to rest. */
    static final int SETTLING_TICKS = 10;
    /** Terrain is built a little in each frame, and may seem done between two batches. */
    static final int CALM_FRAMES = 3;
    private static final long LONGEST_LOADING = TimeUnit.SECONDS.toNanos(10);

    private final Game game;
    private final Input input;
    private final LongSupplier clock;
    private final Start start;
    private final Hands hands;
    private final Pace pace;
    private Events events;
    private Snapshot.Ticks origin;
    private long ticks;

    Episode(Game game, Input input, LongSupplier clock, Start start) {
        this.game = game;
        this.input = input;
        this.clock = clock;
        this.start = start;
        this.hands = new Hands(game.player());
        this.pace = new Pace(clock);
    }

    boolean begun() {
        return events != null;
    }

    Cursor cursor() {
        return hands.cursor();
    }

    float tickProgress() {
        return pace.progress();
    }

    Plan<Transition> begin() {
        return new Plan<>(this::first)
                .then(() -> game.renew(start.seed(), start.keepWorld()))
                .until(new Loading(CALM_FRAMES))
                .times(SETTLING_TICKS, this::idle)
                .then(() -> start.commands().forEach(command -> Commands.run(game, command)))
                .until(new Loading(1));
    }

    Plan<Transition.Stepped> step(Controls action, int frameSkip, Mode mode) {
        Step step = new Step(action, mode);
        return new Plan<>(step::result).times(frameSkip, step);
    }

    Plan<Void> command(String command) {
        OptionalInt wait = Commands.ticksOf(command);
        if (wait.isPresent()) {
            return Plan.withNoResult().times(wait.getAsInt(), this::idle);
        }
        return Plan.withNoResult().then(() -> Commands.run(game, command));
    }

    Plan<Transition> observe() {
        return new Plan<>(() -> report(game.look())).until(new Loading(1));
    }

    private boolean idle() {
        tick(Controls.IDLE);
        return true;
    }

    /** The client goes first, so the server's tick already knows what the player did. */
    private void tick(Controls keys) {
        hands.hold(keys);
        game.tickClient();
        game.tickServer();
        ticks++;
        if (begun()) {
            events.watch(game.player().health());
        }
    }

    private Transition first() {
        Snapshot now = game.look();
        game.deeds();
        input.forget();
        events = new Events(now, ui(now));
        origin = now.ticks();
        ticks = 0;
        return report(now);
    }

    private Transition report(Snapshot now) {
        long client = now.ticks().client() - origin.client();
        long server = now.ticks().server() - origin.server();
        if (client != ticks || server != ticks) {
            throw GAME_FAILED.because(
                    "The game's client ran %d ticks and its server %d, where %d were asked for. "
                            + "Remove any other mod that changes the game's clock, and reset.",
                    client, server, ticks);
        }
        Ui ui = ui(now);
        Frame frame = Frame.of(game.draw(), start.width(), start.height());
        if (ui == Ui.INVENTORY || ui == Ui.CONTAINER) {
            frame.drawCursor(hands.cursor());
        }
        var happened = events.report(now, ui, game.deeds());
        return new Transition(server, now, ui, frame, events.dead(), happened);
    }

    private Ui ui(Snapshot now) {
        return now.vitals().health() <= 0 ? Ui.DEATH : game.player().ui();
    }

    /** Runs one tick of a step at each call, with the person's or the policy's controls. */
    private final class Step implements BooleanSupplier {
        private final Controls action;
        private final Mode mode;
        private Demonstration human;
        private boolean policyBegan;

        Step(Controls action, Mode mode) {
            this.action = action;
            this.mode = mode;
        }

        @Override
        public boolean getAsBoolean() {
            if (mode == Mode.HUMAN && !game.focused()) {
                return false;
            }
            if (human == null && goesToHuman()) {
                human = new Demonstration(input, game.player(), hands);
            }
            if (human != null) {
                human.follow();
            }
            if (mode == Mode.AGENT) {
                input.forget();
            } else if (!pace.takeTick()) {
                return false;
            }
            tick(human != null ? human.keys() : policyKeys());
            return true;
        }

        /** Once the policy has begun a step, the person's input waits for the next step. */
        private boolean goesToHuman() {
            return mode == Mode.HUMAN || mode == Mode.DAGGER && !policyBegan && input.touched();
        }

        private Controls policyKeys() {
            if (!policyBegan) {
                policyBegan = true;
                hands.act(action);
            }
            return action;
        }

        Transition.Stepped result() {
            Controls executed = human != null ? human.label() : action;
            return new Transition.Stepped(report(game.look()), executed, human != null);
        }
    }

    /** Waits, with no tick passing, until the picture shows the world as it now is. */
    private final class Loading implements BooleanSupplier {
        private int framesLeft;
        private Long since;

        /** Waits for this many frames, or for longer if any frame shows terrain that is loading. */
        Loading(int frames) {
            this.framesLeft = frames;
        }

        @Override
        public boolean getAsBoolean() {
            since = since == null ? (Long) clock.getAsLong() : since;
            framesLeft = game.catchUp() ? framesLeft - 1 : CALM_FRAMES;
            return framesLeft == 0 || clock.getAsLong() - since > LONGEST_LOADING;
        }
    }
}
