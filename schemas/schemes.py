"""A control scheme says what each value of a vector of controls means.

A store keeps its scheme. The scheme decides how steps merge, which steps are idle, how controls are
made discrete, which keys play them and how they are drawn.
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
    """A key or button that a player presses, in a `Scheme`.

    Args:
        name: The name by which the scheme's fields refer to the key.
        label: The text that the player sees.
        codes: The default bindings. Each is a browser's `KeyboardEvent.code` such as "KeyW", or a
            name such as "Mouse0", "WheelUp", "Pad0" or "Axis1-".

    Example:
        horn = demoreel.schemas.Key("horn", "Horn", ("Space", "Pad0"))
    """

    name: str
    label: str
    codes: tuple[str, ...]


class Field(msgspec.Struct, frozen=True, omit_defaults=True):
    """One value in the vector of controls that a `Scheme` describes.

    Args:
        name: The value's name.
        kind: How the value acts. "held" acts for as long as it is set, as a walking key or a
            joystick does. "once" acts in the step in which it is pressed. "delta" is a change,
            which adds up over steps. "absolute" is a target, such as a joint's angle. "choice"
            picks one of its `levels`.
        rest: The value when the player touches nothing. None means that it keeps its last value.
        levels: The discrete values that it is rounded to, in rising order.
        threshold: The size beyond which a held value counts as a key that is down.
        most: The largest size of a delta that can be encoded. It must lie beyond the last level.
        keys: Pairs of a key's name and the value that the key gives. For a delta, that value is the
            change in a second.
        wheel: For a choice, the names of the two keys that pick the previous and the next level.
        mouse: The axis of the mouse that moves a delta: "x" or "y". Outside a screen, the delta is
            a turn of the view in degrees, to the right or downwards.
        per_pixel: How much the delta changes for each pixel that the mouse moves.
        in_screen: True if the value acts only while a screen such as an inventory is open, and
            False if it acts only while no screen is open.

    Example:
        from demoreel.schemas import Field
        throttle = Field("throttle", "held", levels=(-1, 0, 1), keys=(("go", 1), ("brake", -1)))
        steer = Field("steer", "delta", levels=(-5, 0, 5), most=30, mouse="x", per_pixel=0.1)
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
    """Says what each value in a vector of controls means, and which keys play it.

    With a scheme, demoreel can let a person play an env, make its actions discrete, and merge its
    steps. Give the scheme in the env's `Declaration`, or to a `Writer`.

    Args:
        name: The scheme's name.
        fields: A `Field` for each value of the controls, in order.
        keys: A `Key` for each key that the fields name.

    Example:
        from demoreel.schemas import Field, Key, Scheme
        horn = Field("horn", "once", levels=(0, 1), keys=(("horn", 1),))
        scheme = Scheme("kart", fields=(horn,), keys=(Key("horn", "Horn", ("Space",)),))
    """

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
        """The names of its fields, in order."""
        return tuple(field.name for field in self.fields)

    @cached_property
    def rest(self) -> NDArray[np.float32]:
        """Each field's value at rest, or NaN where it has none."""
        return np.array([field.rest for field in self.fields], np.float32)

    @cached_property
    def turns(self) -> list[int]:
        """The indices of the fields that turn the view: first sideways, then up and down."""
        looking = [(f.mouse, at) for at, f in enumerate(self.fields) if f.mouse and not f.in_screen]
        return [at for _, at in sorted(looking)]

    def changes(self, controls: NDArray[Any]) -> NDArray[Any]:
        """Return how far each field is from rest, or from the step before if it has no rest."""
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
        """Return how far the mouse moves the view or a screen's cursor, across and down."""
        moved = {
            field.mouse: controls[..., at]
            for at, field in enumerate(self.fields)
            if bool(field.in_screen) == in_screen
        }
        return [moved.get(axis, np.zeros(controls.shape[:-1])) for axis in ("x", "y")]

    def chosen(self, controls: NDArray[Any]) -> Key | None:
        """Return the key that makes one step's choice, or None if the step chooses nothing."""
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
    """The player's state at each observation. A field is None if the observations lack it."""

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
    # The codec whose actions such an env may have as its action space.
    space_codec: ClassVar[str | None] = None

    def to_array(self) -> NDArray[np.float32]:
        """Return the values, in the order of the scheme's fields."""
        raise NotImplementedError

    @classmethod
    def from_array(cls, values: ArrayLike) -> Self:
        """Make controls from values in the order of the scheme's fields."""
        raise NotImplementedError

    @classmethod
    def from_mapping(cls, named: Mapping[str, Any]) -> Self:
        """Make controls from named values. A value that is left out is at rest."""
        raise NotImplementedError

    @classmethod
    def body_in(cls, columns: Columns) -> Body:
        return Body()


@cache
def controls_type_of(scheme: str) -> type[ControlValues] | None:
    """Find a scheme's class of controls by its entry point. A store can be read without it."""
    points = entry_points("demoreel.controls")
    return points[scheme].load() if scheme in points.names else None
