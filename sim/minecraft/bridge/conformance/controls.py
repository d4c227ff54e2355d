"""That each of the 16 controls has its effect."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from demoreel.sim.minecraft.bridge.conformance.trial import FaultError, Trial, expect

_HEADINGS = (0, 90, 180, -90)  # Without commands, a wall may be in the way of some.
_STRIDE_TICKS = 10  # About two blocks.
_NUDGE, _MOST_NUDGES = 0.01, 25  # Of the cursor.
_ROW = 9  # slots
_STACK = 32


def walk(trial: Trial, heading: float, **controls: Any) -> tuple[float, float]:
    """How many blocks the player goes to their right, and forward."""
    trial.begin()
    trial.do(1, yaw_delta=heading)
    start, yaw = trial.place, math.radians(trial.view[0])
    trial.do(_STRIDE_TICKS, **controls)
    x, _, z = trial.place - start
    return -x * math.cos(yaw) - z * math.sin(yaw), z * math.cos(yaw) - x * math.sin(yaw)


def _move(control: str, trial: Trial) -> None:
    axis = ("move_x", "move_z").index(control)
    for sign in (1, -1):
        for heading in _HEADINGS:
            went = walk(trial, heading, **{control: sign})
            if sign * went[axis] > 1 and abs(went[1 - axis]) < 0.5:
                break
        else:
            raise FaultError(
                f"{sign:+} moved the player {went[0]:.1f} blocks right and {went[1]:.1f} forward"
            )


def _pace(control: str, least: float, most: float, trial: Trial) -> None:
    for heading in _HEADINGS:
        usual = walk(trial, heading, move_z=1)[1]
        changed = walk(trial, heading, move_z=1, **{control: True})[1]
        if usual > 1 and least < changed / usual < most:
            return
    raise FaultError(f"the player went {changed:.1f} blocks with it, and {usual:.1f} without")


def _jump(trial: Trial) -> None:
    trial.begin()
    start = trial.place[1]
    trial.do(jump=True)
    expect((rise := trial.place[1] - start) > 0.5, f"the player rose {rise:.1f} blocks")


def _attack(trial: Trial) -> None:
    trial.need("commands", "restore_blocks")
    trial.begin()
    start = trial.place[1]
    trial.do(30, pitch_delta=90, attack=True)
    trial.do(20)
    expect(trial.items or trial.place[1] < start - 0.5, "the dirt underfoot did not break")


def _use(trial: Trial) -> None:
    trial.need("restore_blocks")
    trial.begin("/give @s dirt 8")
    trial.do(1, pitch_delta=40)
    trial.do(2, use=True)
    trial.do(2)
    expect(trial.items == 7, f"{8 - trial.items} blocks were placed in place of 1")


def _drop(trial: Trial) -> None:
    trial.begin("/give @s dirt 8")
    trial.do(drop=True)
    expect(trial.items == 7, f"{8 - trial.items} items were dropped in place of 1")


def _inventory(trial: Trial) -> None:
    trial.begin()
    for wanted in (1, 0):
        trial.do(inventory=True)
        expect(trial.seen.ui_mode == wanted, f"ui_mode is {trial.seen.ui_mode}, not {wanted}")


def _yaw(trial: Trial) -> None:
    trial.begin()
    for degrees in (-0.5, *[70] * 6):  # All the way round, to see that it wraps.
        start = trial.view[0]
        trial.do(yaw_delta=degrees)
        turned = (trial.view[0] - start + 180) % 360 - 180
        expect(abs(turned - degrees) < 0.1, f"{degrees} degrees turned the view by {turned:.1f}")


def _pitch(trial: Trial) -> None:
    trial.begin()
    for degrees, wanted in ((20, 20), (-20.5, -0.5), (100, 90), (-10, 80)):
        trial.do(pitch_delta=degrees)
        expect(abs(trial.view[1] - wanted) < 0.1, f"the pitch is {trial.view[1]:.1f}, not {wanted}")


def _hotbar(trial: Trial) -> None:
    trial.begin()
    for slot, wanted in ((8, 8), (-1, 8), (0, 0)):
        trial.do(hotbar_slot=slot)
        expect(trial.seen.equipped_slot == wanted, f"{slot} gave slot {trial.seen.equipped_slot}")


def _click(trial: Trial, **controls: Any) -> tuple[int, int] | None:
    """The slot that changes, and by how much."""
    before = trial.seen.inventory_counts
    trial.do(2, **controls)
    changes = trial.seen.inventory_counts - before
    return next(((int(slot), int(changes[slot])) for slot in np.flatnonzero(changes)), None)


def _take(trial: Trial, button: str) -> tuple[int, int]:
    """Screens differ in size, so feel downwards from the middle for a slot."""
    slots = range(3 * _ROW)
    trial.begin(*(f"/item replace entity @s inventory.{n} with dirt {_STACK}" for n in slots))
    trial.do(inventory=True)
    for _ in range(_MOST_NUDGES):
        if changed := _click(trial, cursor_y_delta=_NUDGE, **{button: True}):
            return changed
    raise FaultError(f"{button} took nothing from a full inventory")


def _button(button: str, wanted: int, trial: Trial) -> None:
    taken = -_take(trial, button)[1]
    expect(taken == wanted, f"it took {taken} of a stack of {_STACK}, in place of {wanted}")


def _cursor(control: str, wanted: range, trial: Trial) -> None:
    """With a stack in hand, each secondary click leaves an item where the cursor is."""
    first = _take(trial, "primary_click")[0]
    for _ in range(_MOST_NUDGES):
        changed = _click(trial, secondary_click=True, **{control: _NUDGE})
        if changed and changed[0] != first:
            expect(changed[0] - first in wanted, f"it went from slot {first} to {changed[0]}")
            return
    raise FaultError("the cursor reached no other slot")


CHECKS: dict[str, Callable[[Trial], None]] = {
    "move_x": partial(_move, "move_x"),
    "move_z": partial(_move, "move_z"),
    "jump": _jump,
    "sprint": partial(_pace, "sprint", 1.1, 1.6),
    "sneak": partial(_pace, "sneak", 0.1, 0.6),
    "attack": _attack,
    "use": _use,
    "inventory": _inventory,
    "drop": _drop,
    "yaw_delta": _yaw,
    "pitch_delta": _pitch,
    "hotbar_slot": _hotbar,
    "cursor_x_delta": partial(_cursor, "cursor_x_delta", range(1, 4)),
    "cursor_y_delta": partial(_cursor, "cursor_y_delta", range(_ROW, 3 * _ROW, _ROW)),
    "primary_click": partial(_button, "primary_click", _STACK),
    "secondary_click": partial(_button, "secondary_click", _STACK // 2),
}
