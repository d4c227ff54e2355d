"""Checks that frames, time, resets, commands and the modes follow the protocol."""

from collections.abc import Callable
from time import monotonic, sleep

import numpy as np

from demoreel.schemas.rates import TICKS_PER_SECOND
from demoreel.sim.minecraft.bridge.conformance.probe import CannotTellError, Probe, expect
from demoreel.sim.minecraft.spaces import GAME, RISING

_JUMP = 0.75  # Blocks, after two ticks. After one it is 0.42, and after three 1.0.
_PAUSE = 0.3  # Seconds: six ticks of a game that is not frozen.


def _frame_size(probe: Probe) -> None:
    for width, height in ((64, 64), (160, 90), (45, 71)):
        probe.reset(width, height)  # The client refuses any other size.
        probe.do(1)
        expect(np.ptp(probe.frame, axis=(0, 1)).any(), f"at {width}x{height} it is one colour")


def _frame_is_current(probe: Probe) -> None:
    probe.begin()
    before = probe.frame
    probe.do(1, pitch_delta=80)
    turned = probe.frame
    probe.do(1)
    at_once, later = np.abs(turned - before).mean(), np.abs(probe.frame - turned).mean()
    expect(at_once > later, "a turn does not show in its own step's frame")


def _frame_is_upright(probe: Probe) -> None:
    probe.begin()
    before = probe.frame
    probe.do(1, hotbar_slot=8)
    top, *_, bottom = (part.sum() for part in np.array_split(np.abs(probe.frame - before), 8))
    if top == bottom:
        raise CannotTellError("the hotbar does not show")
    expect(bottom > top, "the hotbar is at the top")


def _tick_count(probe: Probe) -> None:
    probe.reset()
    for ticks in (1, 2, 4, 20):
        before = probe.seen.tick
        probe.do(ticks)
        expect((passed := probe.seen.tick - before) == ticks, f"{passed} passed, not {ticks}")
    # The server could misreport its tick count, so also measure the time by the height of a jump.
    probe.begin()
    ground = probe.place[1]
    probe.do(2, jump=True)
    risen = probe.place[1] - ground
    expect(abs(risen - _JUMP) < 0.1, f"a jump rose {risen:.2f} blocks in 2 ticks, not {_JUMP}")


def _frozen(probe: Probe) -> None:
    """A jump is the same in one step as in several, however long the pauses between them."""
    probe.begin()
    ground = probe.place[1]
    probe.do(3, jump=True)
    unbroken, speed = probe.place[1] - ground, probe.seen.pose[RISING]
    probe.begin()
    ground, tick = probe.place[1], probe.seen.tick
    for pause in (0, _PAUSE, 0):
        sleep(pause)
        probe.do(1, jump=True)
    expect((passed := probe.seen.tick - tick) == 3, f"{passed} ticks passed in 3 steps of 1")
    broken = probe.place[1] - ground
    expect(
        abs(broken - unbroken) < 0.05 and abs(probe.seen.pose[RISING] - speed) < 0.05,
        "a jump differs between one step of 3 ticks and three of 1, so the player moves in between",
    )


def _reset(probe: Probe) -> None:
    probe.reset()
    place, view = probe.place, probe.view
    probe.do(10, move_z=1, jump=True, yaw_delta=50, pitch_delta=20)
    if probe.game.offers("commands"):
        probe.run("/give @s dirt 8")
    probe.do(inventory=True)
    probe.reset()
    expect((gap := np.abs(probe.place - place).max()) < 0.3, f"the player is {gap:.1f} blocks off")
    expect(np.abs(probe.view - view).max() < 0.1, "the player faces another way")
    expect(not probe.items, "the inventory is not empty")
    expect(probe.seen.ui_mode == GAME, "a screen is still open")
    expect(probe.seen.vitals[:2].min() == 1, "health or food is not full")
    expect(not (probe.last.terminated or probe.last.events), "it reports what came before")


def _restore_blocks(probe: Probe) -> None:
    probe.need("commands", "restore_blocks")
    heights = []
    for commands in ((), ("/fill ~-1 ~-2 ~-1 ~1 ~-1 ~1 air",), ()):
        probe.reset()
        probe.do(10)
        probe.run(*commands)
        probe.do(10)
        heights.append(probe.place[1])
    expect(heights[1] < heights[0] - 1, "the player does not fall into a pit, or is in one already")
    expect(abs(heights[2] - heights[0]) < 0.3, "a pit is still there after a reset")


def _commands(probe: Probe) -> None:
    probe.need("commands")
    probe.begin()
    tick = probe.seen.tick
    probe.run("/give @s dirt 3")
    probe.last = probe.game.observe()
    expect(probe.items == 3, f"/give gave {probe.items} items in place of 3")
    expect(probe.seen.tick == tick, "a tick passed")
    changes = [e["delta"] for e in probe.last.events if e["type"] == "inventory_delta"]
    expect(changes == [3], f"the inventory_delta events are {changes}, not [3]")
    probe.run("/tick step 5")
    passed = probe.game.observe().observation.tick - tick
    expect(passed == 5, f"/tick step 5 let {passed} pass")


def _modes(probe: Probe) -> None:
    probe.need("human_input", "gathered_input")
    probe.begin()
    for _ in range(3):
        probe.do(mode="dagger", yaw_delta=20, move_z=1)
        expect(
            probe.last.info.get("human_action") is None,
            "it saw a person's input. If nobody touched anything, that was the policy's",
        )
    probe.do(mode="human", hotbar_slot=5)
    expect(probe.seen.equipped_slot != 5, "the policy's action was executed in the human mode")


def _real_time(probe: Probe) -> None:
    probe.need("human_input", "real_time")
    probe.begin()
    probe.do(1, "dagger")  # This one may wait for the person.
    started = monotonic()
    for _ in range(TICKS_PER_SECOND // 2):
        probe.do(2, "dagger")
    seconds = monotonic() - started
    expect(0.8 < seconds < 1.5, f"a second of play took {seconds:.2f} s")


CHECKS: dict[str, Callable[[Probe], None]] = {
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
AT_THE_WINDOW: dict[str, Callable[[Probe], None]] = {"real time": _real_time, "modes": _modes}
