"""The 15-component action space of Survival-v0."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoreel.schemas.codecs.base import diffuse
from demoreel.sim.minecraft.codecs.base import KEY_AXIS, MinecraftCodec, either_key
from demoreel.sim.minecraft.controls import (
    CONTROL_NAMES,
    INDEX,
    Controls,
    as_stored,
    control_array,
    split_controls,
)
from demoreel.sim.minecraft.scheme import HOTBAR_SLOTS, MOVE_THRESHOLD
from demoreel.sim.minecraft.spaces import SURVIVAL_CHOICES

_BUTTONS = ("jump", "sprint", "sneak", "attack", "use", "inventory", "drop")
_TURNS = np.array([0, -6, 6, -18, 18])
_CURSOR_MOVES = np.array([0, -0.25, 0.25, -0.75, 0.75])

# For each control, the component that sets it and its value at each choice.
_MEANINGS: dict[str, tuple[int, Any]] = {
    "move_x": (0, -KEY_AXIS),
    "move_z": (1, KEY_AXIS),
    **{button: (2 + index, [0, 1]) for index, button in enumerate(_BUTTONS)},
    "yaw_delta": (9, _TURNS),
    "pitch_delta": (10, _TURNS),
    "hotbar_slot": (11, range(-1, HOTBAR_SLOTS)),
    "cursor_x_delta": (12, _CURSOR_MOVES),
    "cursor_y_delta": (13, _CURSOR_MOVES),
    "primary_click": (14, [0, 1, 0]),
    "secondary_click": (14, [0, 0, 1]),
}
_COMPONENT = np.array([_MEANINGS[name][0] for name in CONTROL_NAMES])
_LEVELS = np.concatenate([_MEANINGS[name][1] for name in CONTROL_NAMES], dtype=np.float32)
_FIRST_LEVEL = np.cumsum([0, *(len(_MEANINGS[name][1]) for name in CONTROL_NAMES[:-1])])
_BY_CHOICE: list[tuple[int, dict[int, Any]]] = [
    (at, dict(enumerate(map(type(getattr(Controls(), name)), levels))))
    for name in CONTROL_NAMES
    for at, levels in [_MEANINGS[name]]
]


class SurvivalCodec(MinecraftCodec, frozen=True, tag="survival"):
    """The codec for Survival-v0's 15 components. Choice 0 of each component does nothing.

    The components are strafe, move, seven buttons, yaw, pitch, hotbar, cursor x, cursor y and
    click.
    """

    @property
    def nvec(self) -> NDArray[np.int64]:
        return np.array(SURVIVAL_CHOICES, np.int64)

    def encode(self, controls: ArrayLike) -> NDArray[np.int64]:
        named = split_controls(controls)
        components = [
            either_key(-named["move_x"]),
            either_key(named["move_z"]),
            *(named[button] for button in _BUTTONS),
            _nearest(named["yaw_delta"], _TURNS),
            _nearest(named["pitch_delta"], _TURNS),
            named["hotbar_slot"] + 1,
            _nearest(named["cursor_x_delta"], _CURSOR_MOVES),
            _nearest(named["cursor_y_delta"], _CURSOR_MOVES),
            np.select([named["primary_click"], named["secondary_click"]], [1, 2]),
        ]
        return np.stack(components, axis=-1, dtype=np.int64)

    def decode(self, actions: ArrayLike) -> NDArray[np.float32]:
        return np.asarray(_LEVELS[_FIRST_LEVEL + self._checked(actions)[..., _COMPONENT]])

    def encode_one(self, controls: Controls) -> NDArray[np.int64]:
        """Encode a single step's controls. This is many times quicker than `encode`."""
        c = as_stored(controls)
        keys = [
            (axis > MOVE_THRESHOLD) + 2 * (axis < -MOVE_THRESHOLD) for axis in (-c.move_x, c.move_z)
        ]
        turns = [_nearest_one(turn, _TURNS) for turn in (c.yaw_delta, c.pitch_delta)]
        moves = [_nearest_one(move, _CURSOR_MOVES) for move in (c.cursor_x_delta, c.cursor_y_delta)]
        buttons = (getattr(c, name) for name in _BUTTONS)
        click = c.primary_click or 2 * c.secondary_click
        return np.array([*keys, *buttons, *turns, c.hotbar_slot + 1, *moves, click], np.int64)

    def decode_one(self, action: Sequence[int]) -> Controls:
        """Decode a single action. This is several times quicker than `decode`."""
        try:
            return Controls(*[levels[action[at]] for at, levels in _BY_CHOICE])
        except KeyError:
            return Controls.from_array(self.decode(action))  # This names what is wrong.

    def carry(self, controls: ArrayLike, breaks: ArrayLike = ()) -> NDArray[np.float32]:
        carried = control_array(controls).copy()
        for name in ("yaw_delta", "pitch_delta", "cursor_x_delta", "cursor_y_delta"):
            at = INDEX[name]
            carried[:, at] = diffuse(carried[:, at], np.sort(_MEANINGS[name][1]), breaks)
        return carried


def _nearest_one(value: float, levels: NDArray[Any]) -> int:
    within = min(max(value, levels[-2]), levels[-1])
    return int(np.abs(within - levels).argmin()) if value else 0


def _nearest(values: NDArray[Any], levels: NDArray[Any]) -> NDArray[np.int64]:
    # Smaller moves come first among the levels, so they win ties.
    within = np.clip(values, levels.min(), levels.max())
    return np.asarray(np.abs(within[..., None] - levels).argmin(axis=-1))
