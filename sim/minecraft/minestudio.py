"""Reads MineStudio's "env" actions and its infos, both from its files and from a running sim.

An action has a number for each key, and `camera` as pitch and yaw in degrees.
"""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.errors import InputError
from demoreel.schemas.leaves import as_numbers
from demoreel.sim.minecraft.controls import Controls
from demoreel.sim.minecraft.keys import KEYS, Play, controls_of, presses
from demoreel.sim.minecraft.spaces import GAME, OTHER_SCREEN

_ACTION = np.dtype([("down", bool, len(KEYS)), ("camera", float, 2)])
_KNOWN = {*KEYS, "camera"}


def action_table(actions: Iterable[Mapping[str, Any]], name: str) -> NDArray[Any]:
    return np.fromiter((_summary(action, name) for action in actions), _ACTION)


def play_of(table: NDArray[Any], **state: Any) -> Play:
    down = dict(zip(KEYS, table["down"].T, strict=True))
    return Play(down, {key: presses(down[key]) for key in KEYS}, table["camera"], **state)


def controls_after(before: Mapping[str, Any], action: Mapping[str, Any], ui_mode: int) -> Controls:
    """Return one step's controls. The action `before` separates a new press from a held key."""
    table = action_table([before, action], "The step")
    return Controls.from_array(controls_of(play_of(table, ui_mode=np.full(2, ui_mode)))[1])


def unfitting(action: Mapping[str, Any]) -> dict[str, Any]:
    """Return an info entry for the parts of an action that controls cannot hold, such as chat."""
    others = {key: value for key, value in action.items() if key not in _KNOWN and _is_set(value)}
    return {"action": others} if others else {}


def ui_mode_in(info: Mapping[str, Any]) -> int:
    return OTHER_SCREEN if np.any(info.get("is_gui_open", info.get("isGuiOpen"))) else GAME


def location_in(info: Mapping[str, Any]) -> tuple[float, ...]:
    """Return x, y, z, yaw and pitch, with NaN for any that is missing."""
    place = found if isinstance(found := info.get("player_pos"), Mapping) else {}
    return tuple(_number(place.get(key)) for key in ("x", "y", "z", "yaw", "pitch"))


def _number(value: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        return float(value)
    return math.nan


def _is_set(value: Any) -> bool:
    numbers = as_numbers(value)  # NumPy 1 has no `any` for text.
    return bool(value if numbers is None else numbers.any())


def _summary(action: Mapping[str, Any], name: str) -> tuple[Any, Any]:
    if "buttons" in action:
        raise InputError(
            f"{name} has the indices of the 'agent' action type, whose meaning depends on camera "
            "settings that it does not hold. Convert them with agent_action_to_env_action"
        )
    camera = as_numbers((0, 0) if action.get("camera") is None else action["camera"])
    down = [action.get(key) or 0 for key in KEYS]
    # A model's actions keep the axis of its batch.
    held = as_numbers([key if isinstance(key, int) else np.ravel(key)[0] for key in down])
    if camera is None or camera.size != 2 or held is None:
        raise InputError(f"{name} has an action whose keys or camera are not numbers")
    return held != 0, camera.ravel()
