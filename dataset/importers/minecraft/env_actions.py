"""MineStudio's "env" actions: a number for each key, and `camera` as pitch and yaw in degrees."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.importers.minecraft.keys import KEYS, Play, presses
from demoreel.schemas.errors import InputError
from demoreel.schemas.leaves import as_numbers

NO_SCREENS = (
    "Without MineStudio's infos, nothing says when a screen is open, so there the cursor and the "
    "clicks are labelled as turns, attack and use."
)

_ACTION = np.dtype([("down", bool, len(KEYS)), ("camera", float, 2)])
_KNOWN = {*KEYS, "camera"}


def action_table(actions: Iterable[Mapping[str, Any]], name: str) -> NDArray[Any]:
    return np.fromiter((_summary(action, name) for action in actions), _ACTION)


def play_of(table: NDArray[Any], **state: Any) -> Play:
    down = dict(zip(KEYS, table["down"].T, strict=True))
    return Play(down, {key: presses(down[key]) for key in KEYS}, table["camera"], **state)


def unfitting(action: Mapping[str, Any]) -> dict[str, Any]:
    """What the controls have no place for, such as chat, under a key for an info."""
    others = {key: value for key, value in action.items() if key not in _KNOWN and np.any(value)}
    return {"action": others} if others else {}


def _summary(action: Mapping[str, Any], name: str) -> tuple[Any, Any]:
    if "buttons" in action:
        raise InputError(
            f"{name} has the indices of the 'agent' action type, whose meaning depends on camera "
            "settings that it does not hold. Convert them with agent_action_to_env_action"
        )
    camera = as_numbers((0, 0) if action.get("camera") is None else action["camera"])
    down = [action.get(key) or 0 for key in KEYS]
    # A model's actions keep the axis of its batch.
    held = as_numbers([np.ravel(key)[0] if isinstance(key, list) else key for key in down])
    if camera is None or camera.size != 2 or held is None:
        raise InputError(f"{name} has an action whose keys or camera are not numbers")
    return held != 0, camera.ravel()
