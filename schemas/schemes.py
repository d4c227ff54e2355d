"""A control scheme says what each value of a vector of controls means.

A store keeps its scheme. How steps merge, which steps are idle, how controls are discretised, which
keys play them and how they are drawn all follow from it.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar, Literal, Protocol, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.plugins import entry_points

Kind = Literal["held", "once", "delta", "absolute", "choice"]
Mask = NDArray[np.bool_]


class Key(msgspec.Struct, frozen=True):
    """Something that a player presses.

    `codes` are its usual bindings: a browser's `KeyboardEvent.code`, such as "KeyW", or "Mouse0",
    "WheelUp", "Pad0" or "Axis1-".
    """

    name: str
    label: str
    codes: tuple[str, ...]


class Field(msgspec.Struct, frozen=True, omit_defaults=True):
    """One value of the controls.

    Attributes:
        kind: "held" acts for as long as it is set, as a walking key or a joystick does. "once" acts
            in the step in which it is pressed. "delta" is a change, and adds up over steps.
            "absolute" is a target, such as a joint's angle. "choice" picks one of its `levels`.
        rest: Its value when the player touches nothing. None if it then keeps its last value.
        levels: The values that it is discretised to, in rising order.
        threshold: A held value counts as a key that is down beyond this.
        most: The largest size of a delta that is discretised. It lies beyond the last level.
        keys: Pairs of a key's name and the value that the key gives. For a delta, that is the
            change in a second.
        wheel: For a choice, the keys that pick the level before and the level after.
        mouse: The axis of the mouse that moves a delta, by `per_pixel` for each pixel. In the game
            that is a turn of the view in degrees, to the right or downwards.
        in_screen: True if it acts only while a screen such as an inventory is open, and False if
            only while none is.
    """

    name: str
    kind: Kind
    rest: float | None = 0.0
    levels: tuple[float, ...] = ()
    threshold: float = 0.5
    most: float = 0.0
    keys: tuple[tuple[str, float], ...] = ()
    wheel: tuple[str, ...] = ()
    mouse: Literal["x", "y"] | None = None
    per_pixel: float = 0.0
    in_screen: bool | None = None

    def __post_init__(self) -> None:
        levels = list(self.levels)
        if levels != sorted(set(levels)) or not all(map(math.isfinite, levels)):
            raise InputError(f"The levels of {self.name} must be finite and rise, not {levels}.")
        if self.kind == "delta" and levels and not self.most > max(map(abs, levels)):
            raise InputError(f"{self.name} needs a `most` that lies beyond its levels.")
        if self.mouse and not (self.kind == "delta" and self.per_pixel > 0):
            raise InputError(f"The mouse moves {self.name}, so it must be a delta with per_pixel.")

    @property
    def is_key(self) -> bool:
        """Whether it is only ever up or down, in one direction or in two."""
        return self.kind == "once" or (self.kind == "held" and bool(self.levels))


class Scheme(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    """The `fields` of the controls, in order, and the `keys` that they name."""

    name: str
    fields: tuple[Field, ...]
    keys: tuple[Key, ...] = ()

    def __post_init__(self) -> None:
        known = [key.name for key in self.keys]
        for name, count in (Counter(self.names) | Counter(known)).items():
            if count > 1:
                raise InputError(f"The scheme {self.name} has {name!r} twice. Rename one.")
        for field in self.fields:
            for name in {*dict(field.keys), *field.wheel} - {*known}:
                raise InputError(f"{field.name} has no key {name!r}. {choices(name, known)}")

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Of its fields, in order."""
        return tuple(field.name for field in self.fields)

    @cached_property
    def rest(self) -> NDArray[np.float32]:
        """Each field's value at rest, or NaN where it has none."""
        return np.array([field.rest for field in self.fields], np.float32)

    @cached_property
    def turns(self) -> list[int]:
        """The places of the fields that turn the view: first sideways, then up and down."""
        looking = [(f.mouse, at) for at, f in enumerate(self.fields) if f.mouse and not f.in_screen]
        return [at for _, at in sorted(looking)]

    def changes(self, controls: NDArray[Any]) -> NDArray[Any]:
        """For consecutive steps, how far each field is from rest, or else from its last value."""
        before = np.concatenate([controls[:1], controls[:-1]])
        return np.asarray(controls - np.where(np.isnan(self.rest), before, self.rest))

    def keys_down(self, controls: NDArray[Any]) -> dict[str, Mask]:
        """Map each key that is held or tapped to whether it is down, over any leading axes."""
        down: dict[str, Any] = {}
        for at, field in enumerate(self.fields):
            for name, value in field.keys if field.is_key else ():
                down[name] = down.get(name, False) | (controls[..., at] * value > field.threshold)
        return {key.name: np.asarray(down[key.name]) for key in self.keys if key.name in down}

    def motion(self, controls: NDArray[Any], in_screen: bool) -> list[NDArray[Any]]:
        """How far the mouse moves the view, or a screen's cursor: across, and down."""
        moved = {
            field.mouse: controls[..., at]
            for at, field in enumerate(self.fields)
            if bool(field.in_screen) == in_screen
        }
        return [moved.get(axis, np.zeros(controls.shape[:-1])) for axis in ("x", "y")]

    def chosen(self, controls: NDArray[Any]) -> Key | None:
        """The key that makes one step's choice, if the step makes any."""
        for field, value in zip(self.fields, controls.tolist(), strict=True):
            if field.kind == "choice" and value != field.rest:
                names = {name for name, level in field.keys if abs(level - value) < 0.5}
                return next((key for key in self.keys if key.name in names), None)
        return None


class Columns(Protocol):
    """An episode, or a dict of some of its columns."""

    def __contains__(self, key: object, /) -> bool: ...

    def __getitem__(self, key: str, /) -> NDArray[Any]: ...


@dataclass(frozen=True)
class Body:
    """What a game's observations say of its player, for each of them. None where they do not."""

    places: NDArray[np.float64] | None = None  # x, height and z
    angles: NDArray[np.float64] | None = None  # Yaw and pitch, in degrees.
    on_ground: Mask | None = None
    in_screen: Mask | None = None
    dead: Mask | None = None


class ControlValues:
    """One step's controls, for an env whose `step` takes more than the actions of its space."""

    __slots__ = ()

    scheme: ClassVar[Scheme]
    finest_codec: ClassVar[str]  # The action codec that loses least.
    space_codec: ClassVar[str | None] = None  # One whose actions such envs may have as their space.

    def to_array(self) -> NDArray[np.float32]:
        """The values, in the order of the scheme's fields."""
        raise NotImplementedError

    @classmethod
    def from_array(cls, values: ArrayLike) -> Self:
        """The opposite of `to_array`."""
        raise NotImplementedError

    @classmethod
    def from_mapping(cls, named: Mapping[str, Any]) -> Self:
        """From values by their names. Those that are left out are at rest."""
        raise NotImplementedError

    @classmethod
    def body_in(cls, columns: Columns) -> Body:
        return Body()


@cache
def controls_type_of(scheme: str) -> type[ControlValues] | None:
    """By its entry point in the group `demoreel.controls`. Reading a store needs none."""
    points = entry_points("demoreel.controls")
    return points[scheme].load() if scheme in points.names else None
