"""Takes nested observations and actions apart into leaves, and puts them together again."""

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.errors import DECODE_LABELS, InputError
from demoreel.schemas.pictures import Holds, suggested_by
from demoreel.schemas.spaces import ArraySpace, Box, Dict, Discrete, LeafSpace, Space, Text, Tuple

Value = NDArray[Any] | str

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


@dataclass(frozen=True)
class Leaf:
    """A part of a space that has no parts of its own. Each leaf is stored as one column."""

    path: tuple[str | int, ...]
    space: LeafSpace
    declared: Holds | None = field(default=None, compare=False)

    @cached_property
    def holds(self) -> Holds:
        """What its pictures hold, as declared or else as its name and type suggest."""
        if known := self.declared or suggested_by(self.name):
            return known
        space = self.space
        is_shaded = isinstance(space, Box) and (
            space.dtype.startswith("float") or (space.dtype, space.high) == ("uint8", (255,))
        )
        return "photo" if is_shaded else "labels"

    @property
    def name(self) -> str:
        return self._suffix[1:]

    def column(self, prefix: str) -> str:
        return prefix + self._suffix

    def root(self, prefix: str) -> str:
        """Return the column name of the outermost key above this leaf."""
        return "_".join((prefix, *map(str, self.path[:1])))

    def picked(self, observation: Any) -> Any:
        """Return this leaf's part of an observation, unchanged."""
        return self._pick(observation, "observation")

    def observed(self, observation: Any) -> Value:
        """Return this leaf's part of an observation in the declared type, without rounding."""
        value = self._pick(observation, "observation")
        if type(value) is np.ndarray and (value.dtype, value.shape) == self._layout:
            return value
        if self._is_few_counts(value):  # Python compares a whole number and a float exactly.
            floats: NDArray[Any] = value.astype(self.space.dtype)  # type: ignore[union-attr]
            if floats.tolist() == value.tolist():
                return floats
        if isinstance(self.space, Text):
            return self._text(value, "observation")
        array = self._array(value, self.space, "observation")
        if (array.dtype, array.shape) == self._layout:
            return array
        cast = _cast(array, self.space)
        if not is_exact(cast, array):
            raise InputError(
                f"{self._name('observation')} holds {array.dtype} values that its space, "
                f"{self.space}, cannot keep exactly. Correct the env's observation_space, or "
                "convert the values with gymnasium.wrappers.TransformObservation."
            )
        return cast

    def acted(self, action: Any) -> Value:
        """Copy this leaf's part of an action. Floats are rounded to the declared type."""
        value, space = self._pick(action, "action"), self.space
        if isinstance(space, Text):
            return self._text(value, "action")
        if type(value) is int and type(space) is Discrete and 0 <= value - space.start < space.n:
            return np.array(value, space.dtype)
        array = self._array(value, space, "action")
        cast = _cast(array, space)
        if cast.dtype.kind == "f":
            if not np.isfinite(cast).all():
                raise InputError(f"{self._name('action')} must be finite, but it is {array}.")
            if array.dtype.kind != "f" and self.is_outside(cast):
                raise self._outside(array)  # It is probably a label, which the env would just clip.
            return cast
        # Envs commonly clip a Box action, so only the discrete spaces are held to their bounds.
        outside = not isinstance(space, Box) and self.is_outside(cast)
        if outside or (cast.dtype != array.dtype and not np.array_equal(cast, array)):
            raise self._outside(array)
        return cast

    def widened_for(self, observation: Any) -> LeafSpace:
        """Return its space, with a wider float type if the env really gives that type."""
        space, given = self.space, as_numbers(self._pick(observation, "observation"))
        if isinstance(space, Box) and given is not None and given.dtype.kind == "f":
            wider = msgspec.structs.replace(space, dtype=given.dtype.name)
            return wider if can_hold(wider, space) else space
        return space

    @cached_property
    def _suffix(self) -> str:
        return "".join(f"_{key}" for key in self.path)

    @cached_property
    def _layout(self) -> tuple[np.dtype[Any], tuple[int, ...]] | None:
        space = self.space
        return None if isinstance(space, Text) else (np.dtype(space.dtype), space.shape)

    @cached_property
    def _bounds(self) -> tuple[NDArray[Any], NDArray[Any]]:
        assert not isinstance(self.space, Text)
        return self.space.bounds()

    def is_outside(self, values: NDArray[Any]) -> bool:
        low, high = self._bounds
        return bool(np.count_nonzero((values < low) | (values > high)))

    def _outside(self, action: NDArray[Any]) -> InputError:
        return InputError(
            f"{self._name('action')} is {action}, which is outside {self.space}. {DECODE_LABELS}"
        )

    def _is_few_counts(self, value: Any) -> bool:
        """Say whether it is a short array of integers for a space of floats, as many envs give."""
        if type(value) is not np.ndarray or value.dtype.kind != "i" or value.size > 256:
            return False
        return self._layout in ((_FLOAT32, value.shape), (_FLOAT64, value.shape))

    def _name(self, whole: str) -> str:
        return f"The {whole}" + "".join(f"[{key!r}]" for key in self.path)

    def _pick(self, value: Any, whole: str) -> Any:
        try:
            for key in self.path:
                value = value[key]
        except (LookupError, TypeError):
            raise InputError(f"{self._name(whole)} is missing, though the space has it.") from None
        return value

    def _text(self, value: Any, whole: str) -> str:
        if not isinstance(value, str):
            raise InputError(f"{self._name(whole)} must be text, not {reprlib.repr(value)}.")
        try:
            return value.encode().decode()
        except UnicodeEncodeError:
            raise InputError(f"{self._name(whole)} is not valid Unicode: {value!a}.") from None

    def _array(self, value: Any, space: ArraySpace, whole: str) -> NDArray[Any]:
        array = as_numbers(value)
        if array is None:
            raise InputError(f"{self._name(whole)} must be numbers, not {reprlib.repr(value)}.")
        if array.shape == space.shape:
            return array
        if array.squeeze().shape == tuple(size for size in space.shape if size != 1):
            return array.reshape(space.shape)  # Such as a model's batch of one.
        raise InputError(
            f"{self._name(whole)} has shape {array.shape}, but its space has {space.shape}."
        )


def leaves(space: Space, path: tuple[str | int, ...] = ()) -> tuple[Leaf, ...]:
    if isinstance(space, Dict | Tuple):
        parts = space.items if isinstance(space, Dict) else enumerate(space.spaces)
        return tuple(leaf for key, part in parts for leaf in leaves(part, (*path, key)))
    return (Leaf(path, space),)


def require_declared(space: Space, observation: Any, name: str = "The observation") -> None:
    """Refuse an observation with a part that its space lacks, since that part has no column."""
    parts: dict[Any, Space]
    if isinstance(space, Dict) and isinstance(observation, Mapping):
        parts, given = dict(space.items), observation.keys()
    elif isinstance(space, Tuple) and isinstance(observation, tuple | list):
        parts, given = dict(enumerate(space.spaces)), dict(enumerate(observation)).keys()
    else:
        return
    for key in given:
        if key not in parts:
            raise InputError(
                f"{name} has [{key!r}], which its space lacks, so it would be lost. Add it to the "
                "env's observation_space, or leave it out with a wrapper."
            )
        if isinstance(parts[key], Dict | Tuple):
            require_declared(parts[key], observation[key], f"{name}[{key!r}]")


def can_hold(wide: LeafSpace | None, narrow: LeafSpace | None) -> bool:
    """Say whether two spaces are equal, except that the first may have a wider float type."""
    if isinstance(wide, Box) and isinstance(narrow, Box) and narrow.dtype.startswith("float"):
        wider = wide.dtype in ("float32", "float64") and wide.dtype > narrow.dtype
        narrow = msgspec.structs.replace(narrow, dtype=wide.dtype) if wider else narrow
    return wide == narrow


def with_leaves(space: Space, parts: Iterator[LeafSpace]) -> Space:
    """Return a space with the same nesting, and with these parts as its leaves."""
    if isinstance(space, Dict):
        return Dict(tuple((key, with_leaves(part, parts)) for key, part in space.items))
    if isinstance(space, Tuple):
        return Tuple(tuple(with_leaves(part, parts) for part in space.spaces))
    return next(parts)


def assemble(space: Space, values: Sequence[Any]) -> Any:
    """Build a new nested value, in the form that envs expect, from a value for each leaf."""
    return _assemble(space, iter(values))


def _assemble(space: Space, values: Iterator[Any]) -> Any:
    match space:
        case Dict():
            return {key: _assemble(part, values) for key, part in space.items}
        case Tuple():
            return tuple(_assemble(part, values) for part in space.spaces)
        case Text():
            return next(values)
        case Discrete():
            return int(next(values))
    return np.array(next(values))


def as_numbers(value: Any) -> NDArray[Any] | None:
    """Convert an array, a list, a number or a tensor to an array. Return None for all else."""
    try:
        if hasattr(value, "detach"):
            value = value.detach().cpu()
            # NumPy lacks bfloat16.
            value = value.float() if "bfloat" in str(value.dtype) else value
        array = np.asarray(value)
    except (ValueError, TypeError, AttributeError, RuntimeError):
        return None
    return array if array.dtype.kind in "biuf" else None


def as_reward(reward: Any) -> float:
    if type(reward) is float:
        return reward
    array = as_numbers(reward)
    if array is None or array.size != 1:
        raise InputError(f"A reward must be one number, but the env gave {reprlib.repr(reward)}.")
    return float(array.item())


def is_exact(cast: NDArray[Any], array: NDArray[Any]) -> bool:
    # Comparing the two types alone would round a large integer on both sides.
    with np.errstate(invalid="ignore", over="ignore"):
        back = cast.astype(array.dtype)
    return all(np.array_equal(each, array, equal_nan=True) for each in (cast, back))


def _cast(array: NDArray[Any], space: ArraySpace) -> NDArray[Any]:
    if array.dtype == space.dtype:
        return array.copy()
    with np.errstate(invalid="ignore", over="ignore"):  # The callers look for what was lost.
        return array.astype(space.dtype)
