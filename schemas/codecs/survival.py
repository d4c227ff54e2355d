"""The 15-component action space of Survival-v0."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoreel.schemas.codecs.base import KEY_AXIS, ActionCodec, either_key
from demoreel.schemas.controls import join_controls, split_controls

_BUTTONS = ("jump", "sprint", "sneak", "attack", "use", "inventory", "drop")
_TURNS = np.array([0, -6, 6, -18, 18])
_CURSOR_MOVES = np.array([0, -0.25, 0.25, -0.75, 0.75])


class SurvivalCodec(ActionCodec, frozen=True, tag="survival"):
    """Strafe, move, seven buttons, yaw, pitch, hotbar, cursor x and y, click. Zero does nothing."""

    @property
    def nvec(self) -> NDArray[np.int64]:
        return np.array([3, 3, 2, 2, 2, 2, 2, 2, 2, 5, 5, 10, 5, 5, 3], np.int64)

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
        components = np.moveaxis(self._checked(actions), -1, 0)
        strafe, move, *buttons, yaw, pitch, hotbar, cursor_x, cursor_y, click = components
        return join_controls(
            {
                "move_x": -KEY_AXIS[strafe],
                "move_z": KEY_AXIS[move],
                **dict(zip(_BUTTONS, buttons, strict=True)),
                "yaw_delta": _TURNS[yaw],
                "pitch_delta": _TURNS[pitch],
                "hotbar_slot": hotbar - 1,
                "cursor_x_delta": _CURSOR_MOVES[cursor_x],
                "cursor_y_delta": _CURSOR_MOVES[cursor_y],
                "primary_click": click == 1,
                "secondary_click": click == 2,
            }
        )


def _nearest(values: NDArray[Any], levels: NDArray[Any]) -> NDArray[np.int64]:
    # Smaller moves come first among the levels, so they win ties.
    within = np.clip(values, levels.min(), levels.max())
    return np.asarray(np.abs(within[..., None] - levels).argmin(axis=-1))
