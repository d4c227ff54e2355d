"""The 16 controls: all that a Minecraft player's keyboard and mouse can do in one step."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoreel.schemas.errors import InputError
from demoreel.schemas.infos import human_action_of
from demoreel.schemas.schemes import Body, Columns, ControlValues
from demoreel.sim.minecraft.scheme import BUTTON_THRESHOLD, HOTBAR_SLOTS, SCHEME
from demoreel.sim.minecraft.spaces import body_in


@dataclass(frozen=True, slots=True)
class Controls(ControlValues):
    """Everything that a Minecraft player's keyboard and mouse do in one step.

    The fields are in the order of the stored array. The defaults do nothing.

    Args:
        move_x: Sideways movement. Positive is right, and a value beyond 0.25 holds the key down.
        move_z: Forward movement. Positive is forward, and a value beyond 0.25 holds the key down.
        jump: Hold jump for the step.
        sprint: Hold sprint for the step.
        sneak: Hold sneak for the step.
        attack: Hold attack for the step, which also mines.
        use: Hold use for the step, which also places blocks.
        inventory: Open or close the screen, once in the step.
        drop: Drop one item, once in the step.
        yaw_delta: Degrees to turn. Positive is right.
        pitch_delta: Degrees to tilt the view. Positive is down.
        hotbar_slot: The slot to select, from 0 to 8, or -1 to keep the current slot.
        cursor_x_delta: How far to move the cursor, as a fraction of the screen. Positive is right.
        cursor_y_delta: How far to move the cursor, as a fraction of the screen. Positive is down.
        primary_click: Click the left button in a screen, after the cursor has moved.
        secondary_click: Click the right button in a screen, after the cursor has moved.

    Example:
        env = gym.make("demoreel/Wood-v0")
        env.reset(seed=0)
        env.step(demoreel.Controls(move_z=1, yaw_delta=5, attack=True))
    """

    scheme: ClassVar = SCHEME
    finest_codec: ClassVar = "fine"
    space_codec: ClassVar = "survival"

    move_x: float = 0.0
    move_z: float = 0.0
    jump: bool = False
    sprint: bool = False
    sneak: bool = False
    attack: bool = False
    use: bool = False
    inventory: bool = False
    drop: bool = False
    yaw_delta: float = 0.0
    pitch_delta: float = 0.0
    hotbar_slot: int = -1
    cursor_x_delta: float = 0.0
    cursor_y_delta: float = 0.0
    primary_click: bool = False
    secondary_click: bool = False

    def to_array(self) -> NDArray[np.float32]:
        """Return the 16 numbers that a store keeps, as float32."""
        return np.array(_values_of(self), np.float32)

    def to_dict(self) -> dict[str, Any]:
        """Return the controls by name, in the form that `from_mapping` takes."""
        # Spelt out, since this runs at every step and a loop takes three times as long.
        return {
            "move_x": self.move_x,
            "move_z": self.move_z,
            "jump": self.jump,
            "sprint": self.sprint,
            "sneak": self.sneak,
            "attack": self.attack,
            "use": self.use,
            "inventory": self.inventory,
            "drop": self.drop,
            "yaw_delta": self.yaw_delta,
            "pitch_delta": self.pitch_delta,
            "hotbar_slot": self.hotbar_slot,
            "cursor_x_delta": self.cursor_x_delta,
            "cursor_y_delta": self.cursor_y_delta,
            "primary_click": self.primary_click,
            "secondary_click": self.secondary_click,
        }

    @classmethod
    def from_array(cls, values: ArrayLike) -> Self:
        """Make controls from 16 numbers, at the float32 precision that a store keeps.

        Args:
            values: The numbers, in the order of the fields. A button is down above 0.5.

        Example:
            episode = demoreel.open("data/wood")[0]
            print(demoreel.Controls.from_array(episode["executed_controls"][0]))
        """
        array = _as_float32(values)
        if array.ndim != 1:
            raise InputError(f"One step's controls have shape (16,), not {array.shape}.")
        numbers: list[Any] = array.tolist()
        # This runs at every step, and NumPy is slow on so few values.
        if not (math.isfinite(sum(numbers)) and -1 <= numbers[_SLOT] <= HOTBAR_SLOTS - 1):
            control_array(array)
        for at in _BUTTONS:
            numbers[at] = numbers[at] > BUTTON_THRESHOLD
        numbers[_SLOT] = round(numbers[_SLOT])
        return cls(*numbers)

    @classmethod
    def from_mapping(cls, named: Mapping[str, Any]) -> Self:
        """Make controls from a mapping of names to values.

        Args:
            named: The values, by the names of the fields. A control that is left out is idle, and
                any other key is ignored.

        Example:
            controls = demoreel.Controls.from_mapping({"move_z": 1.0, "jump": True})
        """
        return cls(**{name: named[name] for name in CONTROL_NAMES if name in named})

    @classmethod
    def body_in(cls, columns: Columns) -> Body:
        return body_in(columns)


CONTROL_NAMES = tuple(field.name for field in fields(Controls))
BUTTON_NAMES = tuple(field.name for field in fields(Controls) if field.type is bool)
INDEX = {name: index for index, name in enumerate(CONTROL_NAMES)}
_BUTTONS, _SLOT = [INDEX[name] for name in BUTTON_NAMES], INDEX["hotbar_slot"]
_values_of = attrgetter(*CONTROL_NAMES)


def as_stored(controls: Controls) -> Controls:
    """Check controls and round them to float32, so that what is executed is what is stored."""
    return Controls.from_array(controls.to_array())


def control_array(values: ArrayLike) -> NDArray[np.float32]:
    """Check controls of shape [..., 16]."""
    array = _as_float32(values)
    finite = np.isfinite(array)
    if not finite.all():
        name = CONTROL_NAMES[np.argwhere(~finite)[0][-1]]
        raise InputError(f"Controls must be finite, but {name} is {array[~finite][0]}.")
    slots = array[..., _SLOT]
    outside = (slots < -1) | (slots > HOTBAR_SLOTS - 1)
    if outside.any():
        raise InputError(f"hotbar_slot is 0 to 8, or -1 to keep it, not {slots[outside][0]:g}.")
    return array


def _as_float32(values: ArrayLike) -> NDArray[np.float32]:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"Controls must be numbers, not {array.dtype} values.")
    if array.shape[-1:] != (len(CONTROL_NAMES),):
        raise InputError(f"Controls have 16 values on their last axis, not shape {array.shape}.")
    if array.dtype == np.float32:
        return array
    with np.errstate(over="ignore"):  # What overflows is refused as infinite.
        return array.astype(np.float32)


def split_controls(controls: ArrayLike) -> dict[str, NDArray[Any]]:
    """Split controls of shape [..., 16] by name, with bools for buttons and an int for the slot."""
    array = control_array(controls)
    named: dict[str, NDArray[Any]] = {name: array[..., at] for name, at in INDEX.items()}
    for name in BUTTON_NAMES:
        named[name] = named[name] > BUTTON_THRESHOLD
    named["hotbar_slot"] = np.rint(named["hotbar_slot"]).astype(np.int64)
    return named


def join_controls(named: Mapping[str, ArrayLike]) -> NDArray[np.float32]:
    """Stack named controls into an array. This undoes `split_controls`."""
    return np.stack([named[name] for name in CONTROL_NAMES], axis=-1, dtype=np.float32)


def human_controls_of(info: Any) -> Controls | None:
    """Return what a human did at the game's own window, or None if they were not in control."""
    played = human_action_of(info)
    return None if played is None else Controls.from_mapping(played)
