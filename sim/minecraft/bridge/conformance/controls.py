"""Checks that each of the 16 controls has its effect."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from demoreel.sim.minecraft.bridge.conformance.probe import FaultError, Probe, expect

_HEADINGS = (0, 90, 180, -90)  # Without commands, a wall may be in the way of some.
_STRIDE_TICKS = 10  # About two blocks.
_NUDGE, _MOST_NUDGES = 0.01, 25  # Of the cursor.
_ROW = 9  # slots
_STACK = 32


def walk(probe: Probe, heading: float, **controls: Any) -> tuple[float, float]:
    """Hold some controls, and return how many blocks the player went to the right and forward."""
    probe.begin()
    probe.do(1, yaw_delta=heading)
    start, yaw = probe.place, math.radians(probe.view[0])
    probe.do(_STRIDE_TICKS, **controls)
    x, _, z = probe.place - start
    return -x * math.cos(yaw) - z * math.sin(yaw), z * math.cos(yaw) - x * math.sin(yaw)


def _move(control: str, probe: Probe) -> None:
    axis = ("move_x", "move_z").index(control)
    for sign in (1, -1):
        for heading in _HEADINGS:
            went = walk(probe, heading, **{control: sign})
            if sign * went[axis] > 1 and abs(went[1 - axis]) < 0.5:
                break
        else:
            raise FaultError(
                f"{sign:+} moved the player {went[0]:.1f} blocks right and {went[1]:.1f} forward"
            )


def _pace(control: str, least: float, most: float, probe: Probe) -> None:
    for heading in _HEADINGS:
        usual = walk(probe, heading, move_z=1)[1]
        changed = walk(probe, heading, move_z=1, **{control: True})[1]
        if usual > 1 and least < changed / usual < most:
            return
    raise FaultError(f"the player went {changed:.1f} blocks with it, and {usual:.1f} without")


def _jump(probe: Probe) -> None:
    probe.begin()
    start = probe.place[1]
    probe.do(jump=True)
    expect((rise := probe.place[1] - start) > 0.5, f"the player rose {rise:.1f} blocks")


def _attack(probe: Probe) -> None:
    probe.need("commands", "restore_blocks")
    probe.begin()
    start = probe.place[1]
    probe.do(30, pitch_delta=90, attack=True)
    probe.do(20)
    expect(probe.items or probe.place[1] < start - 0.5, "the dirt underfoot did not break")


def _use(probe: Probe) -> None:
    probe.need("restore_blocks")
    probe.begin("/give @s dirt 8")
    probe.do(1, pitch_delta=40)
    probe.do(2, use=True)
    probe.do(2)
    expect(probe.items == 7, f"{8 - probe.items} blocks were placed in place of 1")


def _drop(probe: Probe) -> None:
    probe.begin("/give @s dirt 8")
    probe.do(drop=True)
    expect(probe.items == 7, f"{8 - probe.items} items were dropped in place of 1")


def _inventory(probe: Probe) -> None:
    probe.begin()
    for wanted in (1, 0):
        probe.do(inventory=True)
        expect(probe.seen.ui_mode == wanted, f"ui_mode is {probe.seen.ui_mode}, not {wanted}")


def _yaw(probe: Probe) -> None:
    probe.begin()
    for degrees in (-0.5, *[70] * 6):  # All the way round, to see that it wraps.
        start = probe.view[0]
        probe.do(yaw_delta=degrees)
        turned = (probe.view[0] - start + 180) % 360 - 180
        expect(abs(turned - degrees) < 0.1, f"{degrees} degrees turned the view by {turned:.1f}")


def _pitch(probe: Probe) -> None:
    probe.begin()
    for degrees, wanted in ((20, 20), (-20.5, -0.5), (100, 90), (-10, 80)):
        probe.do(pitch_delta=degrees)
        expect(abs(probe.view[1] - wanted) < 0.1, f"the pitch is {probe.view[1]:.1f}, not {wanted}")


def _hotbar(probe: Probe) -> None:
    probe.begin()
    for slot, wanted in ((8, 8), (-1, 8), (0, 0)):
        probe.do(hotbar_slot=slot)
        expect(probe.seen.equipped_slot == wanted, f"{slot} gave slot {probe.seen.equipped_slot}")


def _click(probe: Probe, **controls: Any) -> tuple[int, int] | None:
    """Click, and return the slot that changed and the change in its count, or None."""
    before = probe.seen.inventory_counts
    probe.do(2, **controls)
    changes = probe.seen.inventory_counts - before
    return next(((int(slot), int(changes[slot])) for slot in np.flatnonzero(changes)), None)


def _take(probe: Probe, button: str) -> tuple[int, int]:
    """Click on a full inventory.

    Screens differ in size, so move down from the middle to find a slot.
    """
    slots = range(3 * _ROW)
    probe.begin(*(f"/item replace entity @s inventory.{n} with dirt {_STACK}" for n in slots))
    probe.do(inventory=True)
    for _ in range(_MOST_NUDGES):
        if changed := _click(probe, cursor_y_delta=_NUDGE, **{button: True}):
            return changed
    raise FaultError(f"{button} took nothing from a full inventory")


def _button(button: str, wanted: int, probe: Probe) -> None:
    taken = -_take(probe, button)[1]
    expect(taken == wanted, f"it took {taken} of a stack of {_STACK}, in place of {wanted}")


def _cursor(control: str, wanted: range, probe: Probe) -> None:
    """Check that the cursor moves.

    With a stack in hand, a secondary click leaves an item under it.
    """
    first = _take(probe, "primary_click")[0]
    for _ in range(_MOST_NUDGES):
        changed = _click(probe, secondary_click=True, **{control: _NUDGE})
        if changed and changed[0] != first:
            expect(changed[0] - first in wanted, f"it went from slot {first} to {changed[0]}")
            return
    raise FaultError("the cursor reached no other slot")


CHECKS: dict[str, Callable[[Probe], None]] = {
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
