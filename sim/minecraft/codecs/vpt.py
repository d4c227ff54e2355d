"""The action space of VPT and MineStudio: a button index and a camera index."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoreel.schemas.codecs.base import diffuse
from demoreel.schemas.errors import InputError
from demoreel.sim.minecraft.codecs.base import KEY_AXIS, MinecraftCodec, either_key
from demoreel.sim.minecraft.controls import (
    INDEX,
    control_array,
    join_controls,
    split_controls,
)

# Hotbar, move, strafe, gait, use, drop, attack, jump, camera moved: the digits of a button index.
_GROUPS = (10, 3, 3, 3, 2, 2, 2, 2, 2)
_INVENTORY = math.prod(_GROUPS)
# In a screen the mouse still counts as the camera, at 0.15 degrees a pixel of a 640x360 frame.
SCREEN_WIDTH_DEGREES = 640 * 0.15
SCREEN_HEIGHT_DEGREES = 360 * 0.15
_MOST_BINS = 10_001


class VptCodec(MinecraftCodec, frozen=True, kw_only=True, tag="vpt"):
    """The codec for the actions of VPT and MineStudio: a button index and a camera index.

    There are 8,641 button combinations, and 121 camera moves at the default settings.

    Attributes:
        bin_size: The width of a camera bin, in degrees before any mu-law scaling.
        maximum: The largest turn in a step, in degrees. It must be a multiple of `bin_size`.
        mu: The strength of the mu-law scaling, which makes the bins finer near zero.
        scheme: "mu_law" or "linear".
    """

    bin_size: float = 2.0
    maximum: float = 10.0
    mu: float = 10.0
    scheme: Literal["mu_law", "linear"] = "mu_law"

    def __post_init__(self) -> None:
        if self.scheme not in ("mu_law", "linear"):
            raise InputError(f"The camera's scheme is 'mu_law' or 'linear', not {self.scheme!r}.")
        if not all(0 < value < math.inf for value in (self.bin_size, self.maximum, self.mu)):
            raise InputError("The camera's bin_size, maximum and mu must be positive numbers.")
        if 2 * self.maximum / self.bin_size > _MOST_BINS:
            raise InputError(f"A camera axis has at most {_MOST_BINS:,} bins. Raise bin_size.")
        if not math.isclose(self._still * self.bin_size, self.maximum):
            raise InputError(
                f"The camera's maximum ({self.maximum}) must be a multiple of its bin_size "
                f"({self.bin_size}), or no bin would mean holding still."
            )

    @property
    def _still(self) -> int:
        return round(self.maximum / self.bin_size)

    @property
    def _bins(self) -> int:
        return 2 * self._still + 1

    @property
    def nvec(self) -> NDArray[np.int64]:
        return np.array([_INVENTORY + 1, self._bins**2], np.int64)

    def encode(self, controls: ArrayLike) -> NDArray[np.int64]:
        named = split_controls(controls)
        pitch = self._bin(named["pitch_delta"] + named["cursor_y_delta"] * SCREEN_HEIGHT_DEGREES)
        yaw = self._bin(named["yaw_delta"] + named["cursor_x_delta"] * SCREEN_WIDTH_DEGREES)
        digits = [
            named["hotbar_slot"] + 1,
            either_key(named["move_z"]),
            either_key(-named["move_x"]),
            np.select([named["sneak"], named["sprint"]], [2, 1]),
            named["use"] | named["secondary_click"],
            named["drop"],
            named["attack"] | named["primary_click"],
            named["jump"],
            (pitch != self._still) | (yaw != self._still),
        ]
        buttons = np.ravel_multi_index(tuple(np.array(digits, np.int64)), _GROUPS)
        actions = np.stack([buttons, pitch * self._bins + yaw], axis=-1)
        open_inventory = (_INVENTORY, self._still * self._bins + self._still)
        return np.where(named["inventory"][..., None], open_inventory, actions)

    def decode(self, actions: ArrayLike, in_screen: ArrayLike = False) -> NDArray[np.float32]:
        """Return the 16 controls that each action stands for.

        Args:
            actions: An array of shape [..., 2].
            in_screen: Whether a screen is open, for all the actions or for each. In a screen, the
                camera moves the cursor, and attack and use are clicks.

        Example:
            controls = demoreel.action_codec("vpt").decode([289, 62], in_screen=True)
        """
        buttons, camera = np.moveaxis(self._checked(actions), -1, 0)
        inventory = buttons == _INVENTORY
        hotbar, move, strafe, gait, use, drop, attack, jump, moved = np.unravel_index(
            np.where(inventory, 0, buttons), _GROUPS
        )
        pitch, yaw = (
            np.where(inventory | (moved == 1), self._degrees(bins), 0)
            for bins in np.divmod(camera, self._bins)
        )
        screen = np.asarray(in_screen, bool)
        return join_controls(
            {
                "move_x": -KEY_AXIS[strafe],
                "move_z": KEY_AXIS[move],
                "jump": jump,
                "sprint": gait == 1,
                "sneak": gait == 2,
                "attack": np.where(screen, 0, attack),
                "use": np.where(screen, 0, use),
                "inventory": inventory,
                "drop": drop,
                "yaw_delta": np.where(screen, 0, yaw),
                "pitch_delta": np.where(screen, 0, pitch),
                "hotbar_slot": hotbar - 1,
                "cursor_x_delta": np.where(screen, yaw / SCREEN_WIDTH_DEGREES, 0),
                "cursor_y_delta": np.where(screen, pitch / SCREEN_HEIGHT_DEGREES, 0),
                "primary_click": np.where(screen, attack, 0),
                "secondary_click": np.where(screen, use, 0),
            }
        )

    def env_action(self, action: ArrayLike, observation: Any) -> NDArray[np.float32]:
        in_screen = isinstance(observation, Mapping) and bool(observation.get("ui_mode"))
        return self.decode(action, in_screen)

    def carry(self, controls: ArrayLike, breaks: ArrayLike = ()) -> NDArray[np.float32]:
        carried, levels = control_array(controls).copy(), self._degrees(np.arange(self._bins))
        for turn, cursor, across in (
            (INDEX["yaw_delta"], INDEX["cursor_x_delta"], SCREEN_WIDTH_DEGREES),
            (INDEX["pitch_delta"], INDEX["cursor_y_delta"], SCREEN_HEIGHT_DEGREES),
        ):
            degrees = carried[:, turn] + carried[:, cursor] * across
            carried[:, turn], carried[:, cursor] = diffuse(degrees, levels, breaks), 0
        return carried

    def _bin(self, degrees: NDArray[Any]) -> NDArray[np.int64]:
        value = np.clip(degrees.astype(np.float64), -self.maximum, self.maximum)
        if self.scheme == "mu_law":
            size = np.log1p(self.mu * np.abs(value) / self.maximum) / math.log1p(self.mu)
            value = np.sign(value) * size * self.maximum
        return np.asarray(np.rint((value + self.maximum) / self.bin_size), np.int64)

    def _degrees(self, bins: NDArray[np.int64]) -> NDArray[np.float64]:
        value = (bins - self._still) * self.bin_size
        if self.scheme == "mu_law":
            size = np.expm1(np.abs(value) / self.maximum * math.log1p(self.mu)) / self.mu
            value = np.sign(value) * size * self.maximum
        return np.asarray(value, np.float64)
