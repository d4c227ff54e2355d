"""That frames, time, resets, commands and the modes are as the protocol says."""

from collections.abc import Callable
from time import monotonic, sleep

import numpy as np

from demoreel.schemas.rates import TICKS_PER_SECOND
from demoreel.sim.minecraft.bridge.conformance.trial import CannotTellError, Trial, expect
from demoreel.sim.minecraft.spaces import GAME, RISING

_JUMP = 0.75  # Blocks, after two ticks. After one it is 0.42, and after three 1.0.
_PAUSE = 0.3  # Seconds: six ticks of a game that is not frozen.


def _frame_size(trial: Trial) -> None:
    for width, height in ((64, 64), (160, 90), (45, 71)):
        trial.reset(width, height)  # The client refuses any other size.
        trial.do(1)
        expect(np.ptp(trial.frame, axis=(0, 1)).any(), f"at {width}x{height} it is one colour")


def _frame_is_current(trial: Trial) -> None:
    trial.begin()
    before = trial.frame
    trial.do(1, pitch_delta=80)
    turned = trial.frame
    trial.do(1)
    at_once, later = np.abs(turned - before).mean(), np.abs(trial.frame - turned).mean()
    expect(at_once > later, "a turn does not show in its own step's frame")


def _frame_is_upright(trial: Trial) -> None:
    trial.begin()
    before = trial.frame
    trial.do(1, hotbar_slot=8)
    top, *_, bottom = (part.sum() for part in np.array_split(np.abs(trial.frame - before), 8))
    if top == bottom:
        raise CannotTellError("the hotbar does not show")
    expect(bottom > top, "the hotbar is at the top")


def _tick_count(trial: Trial) -> None:
    trial.reset()
    for ticks in (1, 2, 4, 20):
        before = trial.seen.tick
        trial.do(ticks)
        expect((passed := trial.seen.tick - before) == ticks, f"{passed} passed, not {ticks}")
    # The count is the server's own word, but a jump is a clock that it cannot set.
    trial.begin()
    ground = trial.place[1]
    trial.do(2, jump=True)
    risen = trial.place[1] - ground
    expect(abs(risen - _JUMP) < 0.1, f"a jump rose {risen:.2f} blocks in 2 ticks, not {_JUMP}")


def _frozen(trial: Trial) -> None:
    """A jump is the same in one step as in several, however long the pauses between them."""
    trial.begin()
    ground = trial.place[1]
    trial.do(3, jump=True)
    unbroken, speed = trial.place[1] - ground, trial.seen.pose[RISING]
    trial.begin()
    ground, tick = trial.place[1], trial.seen.tick
    for pause in (0, _PAUSE, 0):
        sleep(pause)
        trial.do(1, jump=True)
    expect((passed := trial.seen.tick - tick) == 3, f"{passed} ticks passed in 3 steps of 1")
    broken = trial.place[1] - ground
    expect(
        abs(broken - unbroken) < 0.05 and abs(trial.seen.pose[RISING] - speed) < 0.05,
        "a jump differs between one step of 3 ticks and three of 1, so the player moves in between",
    )


def _reset(trial: Trial) -> None:
    trial.reset()
    place, view = trial.place, trial.view
    trial.do(10, move_z=1, jump=True, yaw_delta=50, pitch_delta=20)
    if trial.game.offers("commands"):
        trial.run("/give @s dirt 8")
    trial.do(inventory=True)
    trial.reset()
    expect((gap := np.abs(trial.place - place).max()) < 0.3, f"the player is {gap:.1f} blocks off")
    expect(np.abs(trial.view - view).max() < 0.1, "the player faces another way")
    expect(not trial.items, "the inventory is not empty")
    expect(trial.seen.ui_mode == GAME, "a screen is still open")
    expect(trial.seen.vitals[:2].min() == 1, "health or food is not full")
    expect(not (trial.last.terminated or trial.last.events), "it reports what came before")


def _restore_blocks(trial: Trial) -> None:
    trial.need("commands", "restore_blocks")
    heights = []
    for commands in ((), ("/fill ~-1 ~-2 ~-1 ~1 ~-1 ~1 air",), ()):
        trial.reset()
        trial.do(10)
        trial.run(*commands)
        trial.do(10)
        heights.append(trial.place[1])
    expect(heights[1] < heights[0] - 1, "the player does not fall into a pit, or is in one already")
    expect(abs(heights[2] - heights[0]) < 0.3, "a pit is still there after a reset")


def _commands(trial: Trial) -> None:
    trial.need("commands")
    trial.begin()
    tick = trial.seen.tick
    trial.run("/give @s dirt 3")
    trial.last = trial.game.observe()
    expect(trial.items == 3, f"/give gave {trial.items} items in place of 3")
    expect(trial.seen.tick == tick, "a tick passed")
    changes = [e["delta"] for e in trial.last.events if e["type"] == "inventory_delta"]
    expect(changes == [3], f"the inventory_delta events are {changes}, not [3]")
    trial.run("/tick step 5")
    passed = trial.game.observe().observation.tick - tick
    expect(passed == 5, f"/tick step 5 let {passed} pass")


def _modes(trial: Trial) -> None:
    trial.need("human_input", "gathered_input")
    trial.begin()
    for _ in range(3):
        trial.do(mode="dagger", yaw_delta=20, move_z=1)
        expect(
            trial.last.info.get("human_action") is None,
            "it saw a person's input. If nobody touched anything, that was the policy's",
        )
    trial.do(mode="human", hotbar_slot=5)
    expect(trial.seen.equipped_slot != 5, "the policy's action was executed in the human mode")


def _real_time(trial: Trial) -> None:
    trial.need("human_input", "real_time")
    trial.begin()
    trial.do(1, "dagger")  # This one may wait for the person.
    started = monotonic()
    for _ in range(TICKS_PER_SECOND // 2):
        trial.do(2, "dagger")
    seconds = monotonic() - started
    expect(0.8 < seconds < 1.5, f"a second of play took {seconds:.2f} s")


CHECKS: dict[str, Callable[[Trial], None]] = {
    "frame size": _frame_size,
    "frame is current": _frame_is_current,
    "frame is upright": _frame_is_upright,
    "tick count": _tick_count,
    "frozen between steps": _frozen,
    "reset": _reset,
    "blocks restored": _restore_blocks,
    "commands": _commands,
}
# These may wait for a click in the game's window, so they come last.
AT_THE_WINDOW: dict[str, Callable[[Trial], None]] = {"real time": _real_time, "modes": _modes}
