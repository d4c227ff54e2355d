"""Checks the arrays that a user gives, and infers spaces from them."""

import reprlib
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.writing.footage import Footage
from demoreel.schemas.errors import InputError
from demoreel.schemas.leaves import Leaf, as_numbers, is_exact
from demoreel.schemas.spaces import ANY_TEXT, Box, Dict, Space, Text, Tuple
from demoreel.schemas.spec import Spec

_FEW_CHOICES, _MANY_CHOICES = 2**8, 2**16


@dataclass(frozen=True)
class Series:
    """One leaf's values in an episode. `whole` is "observations" or "actions", for messages."""

    whole: str
    leaf: Leaf
    values: Any  # An array that has been checked, or a sequence that is checked as it is read.

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Any]:
        if self.is_array:
            return iter(np.asarray(self.values))
        if isinstance(self.values, Footage):
            return repeat(self.values, len(self))  # The writer puts its frames in their place.
        return (checked(self.whole, self.leaf, self.values[at], at) for at in range(len(self)))

    @property
    def is_array(self) -> bool:
        return isinstance(self.values, np.ndarray)

    @property
    def name(self) -> str:
        return _name(self.whole, self.leaf.path)


def by_key(given: Any) -> Any:
    """Turn a list with a dict for each step into a dict with a list for each key."""
    if isinstance(given, Mapping):
        return {key: by_key(part) for key, part in given.items()}
    if not (
        isinstance(given, list | tuple) and given and all(isinstance(r, Mapping) for r in given)
    ):
        return given
    for at, row in enumerate(given):
        for key in row.keys() ^ given[0].keys():
            raise InputError(
                f"Only one of rows 0 and {at} has {key!r}. Give None where it is absent."
            )
    return {key: by_key([row[key] for row in given]) for key in given[0]}


def as_series(one_step: Any) -> Any:
    """Wrap one observation or action as an episode of one step."""
    if isinstance(one_step, Mapping):
        return {key: as_series(part) for key, part in one_step.items()}
    return [one_step]


def space_of(whole: str, given: Any, path: tuple[str | int, ...] = ()) -> gym.Space[Any]:
    """Infer the widest space that suits these values, since later episodes may go further."""
    if isinstance(given, Mapping):
        return gym.spaces.Dict(
            [(k, space_of(whole, part, (*path, k))) for k, part in given.items()]
        )
    if isinstance(given, Footage):
        return any_box(given.shape[1:], np.dtype(given.dtype))
    name = _name(whole, path)
    rows = () if given is None else (given[at] for at in range(_length(name, given)))
    first = next((row for row in rows if row is not None), None)
    if isinstance(first, str):
        return ANY_TEXT.to_gym()
    if first is None:
        raise InputError(
            f"{name} has no value, so its shape and type are unknown. Add an episode that has one "
            f"first, or give the Writer {whole.removesuffix('s')}_space=."
        )
    sample = _numbers(f"{name}[0]", first)
    if isinstance(given, list | tuple) and sample.size <= _FEW_CHOICES:  # As in [0, 0.5].
        every = as_numbers([row for row in given if row is not None])
        sample = sample if every is None else sample.astype(every.dtype)
    if whole == "actions" and sample.dtype.kind != "f" and (every := as_numbers(given)) is not None:
        return _choices(every) or any_box(sample.shape, sample.dtype)
    return any_box(sample.shape, sample.dtype)


def any_box(shape: tuple[int, ...], dtype: np.dtype[Any]) -> gym.spaces.Box:
    """Return a Box for numbers whose bounds are not known."""
    low, high = (0, 1) if dtype.kind == "b" else (-np.inf, np.inf)
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return gym.spaces.Box(low, high, shape, dtype.type)


def parts_of(whole: str, space: Space, given: Any, path: tuple[str | int, ...] = ()) -> list[Any]:
    """Take apart what was given for a space, into an item for each of its leaves."""
    name = _name(whole, path)
    if not isinstance(space, Dict | Tuple):
        if isinstance(given, Mapping):
            raise InputError(f"{name} is a dict, but the store has {space} there.")
        return [given]
    wanted = dict(space.items if isinstance(space, Dict) else enumerate(space.spaces))
    if isinstance(space, Tuple) and isinstance(given, tuple | list):
        given = dict(enumerate(given))
    if given is None:
        given = dict.fromkeys(wanted)
    if not isinstance(given, Mapping):
        raise InputError(
            f"{name} must have the parts {list(wanted)}, but it is {reprlib.repr(given)}."
        )
    for key in given.keys() - wanted.keys():
        raise InputError(
            f"{name} has {key!r}, which the store lacks. Leave it out, or use a new store."
        )
    for key in wanted.keys() - given.keys():
        raise InputError(f"{name} lacks {key!r}, which the store has. Give None if it is absent.")
    return [p for k, part in wanted.items() for p in parts_of(whole, part, given[k], (*path, k))]


def controls_in(whole: str, spec: Spec, actions: Any) -> list[tuple[Leaf, Any]]:
    """Pair each leaf of the controls with its given values. With no actions, return nothing."""
    if actions is None:
        return []
    if spec.kept_codec or not spec.control_leaves:
        why = "has no actions" if not spec.control_leaves else "takes actions only from its env"
        raise InputError(f"The store {why}. Give None for these, or use a new store.")
    parts = parts_of(whole, spec.action_space, actions) if spec.controls_are_actions else [actions]
    return list(zip(spec.control_leaves, parts, strict=True))


def series_of(whole: str, leaf: Leaf, values: Any) -> Series:
    if isinstance(values, Footage):
        return Series(whole, leaf, values)
    name = _name(whole, leaf.path)
    _length(name, values)
    is_in_memory = isinstance(values, np.ndarray) or hasattr(values, "detach")
    if (
        is_in_memory
        and not isinstance(leaf.space, Text)
        and (rows := as_numbers(values)) is not None
    ):
        return Series(whole, leaf, _fitted(whole, name, leaf, rows))
    # Such as a list, or an HDF5 dataset that would not fit in memory.
    return Series(whole, leaf, list(values) if isinstance(values, np.ndarray) else values)


def checked(whole: str, leaf: Leaf, value: Any, row: int | None = None) -> Any:
    """Check one row, and convert it to the leaf's type. An observation may be None."""
    name = _name(whole, leaf.path if row is None else (*leaf.path, row))
    if value is None and whole.startswith("observation"):
        return None
    if not isinstance(leaf.space, Text):
        return _fitted(whole, name, leaf, _numbers(name, value)[None])[0]
    if not isinstance(value, str) or value.encode(errors="replace").decode() != value:
        raise InputError(f"{name} must be text, not {reprlib.repr(value)}.")
    return str(value)


def numbers_for(name: str, given: Any, counts: Sequence[int]) -> NDArray[np.float64]:
    """Check that there is one number for each row, as for rewards and timestamps."""
    numbers = _numbers(name, given)
    if numbers.shape[:1] not in [(count,) for count in counts] or numbers.size != len(numbers):
        wanted = " or ".join(f"{count:,}" for count in dict.fromkeys(counts))
        raise InputError(f"{name} must be {wanted} numbers, but it has the shape {numbers.shape}.")
    return numbers.astype(float).ravel()


def _fitted(whole: str, name: str, leaf: Leaf, rows: NDArray[Any]) -> NDArray[Any]:
    space = leaf.space
    assert not isinstance(space, Text)
    if rows.shape[1:] != space.shape:
        if [n for n in rows.shape[1:] if n != 1] != [n for n in space.shape if n != 1]:
            raise InputError(
                f"{name} has the shape {rows.shape[1:]} at each step, but the store has "
                f"{space.shape}."
            )
        rows = rows.reshape(len(rows), *space.shape)
    cast, is_action = rows, whole.startswith("action")
    if rows.dtype != space.dtype:
        with np.errstate(invalid="ignore", over="ignore"):
            cast = rows.astype(space.dtype)
        # Whole numbers among pictures of floats, or the reverse, are on another scale.
        is_other_scale = len(space.shape) > 1 and (rows.dtype.kind == "f") != (
            cast.dtype.kind == "f"
        )
        may_round = is_action and cast.dtype.kind == "f"
        if (is_other_scale and not is_action) or not (may_round or is_exact(cast, rows)):
            raise InputError(
                f"{name} holds {rows.dtype} values, but the store keeps {space.dtype}. Convert "
                f"them with .astype({space.dtype!r}) if that loses nothing you need, or use a new "
                "store."
            )
    if is_action and cast.dtype.kind == "f" and not np.isfinite(cast).all():
        raise InputError(f"{name} must be finite, but it holds {cast[~np.isfinite(cast)][0]}.")
    if is_action and not isinstance(space, Box) and leaf.is_outside(cast):
        raise InputError(
            f"{name} has values from {cast.min()} to {cast.max()}, but the store has {space}. For "
            "a new store, give the Writer action_space=."
        )
    return cast


def _choices(actions: NDArray[Any]) -> gym.Space[Any] | None:
    """Infer a discrete space from whole numbers, with room for more than have been seen."""
    shape = actions.shape[1:]
    if actions.dtype == bool:
        return gym.spaces.MultiBinary(shape) if shape else gym.spaces.Discrete(2)
    least, most = int(actions.min(initial=0)), int(actions.max(initial=0))
    for count in (_FEW_CHOICES, _MANY_CHOICES):
        start = 0 if least >= 0 else -count // 2
        if start <= least and most < start + count:
            if not shape:
                return gym.spaces.Discrete(count, start=start)
            return gym.spaces.MultiDiscrete(np.full(shape, count), start=np.full(shape, start))
    return None


def _numbers(name: str, value: Any) -> NDArray[Any]:
    if (numbers := as_numbers(value)) is None:
        raise InputError(f"{name} must be numbers of one shape, not {reprlib.repr(value)}.")
    return numbers


def _length(name: str, values: Any) -> int:
    is_sized = isinstance(values, Sized) and getattr(values, "ndim", 1) > 0
    if isinstance(values, str | bytes) or not (is_sized and hasattr(values, "__getitem__")):
        raise InputError(
            f"{name} must be an array or a list with a row for each step, not "
            f"{reprlib.repr(values)}. To give one step at a time, use writer.episode()."
        )
    return len(values)


def _name(whole: str, path: Sequence[str | int]) -> str:
    return whole + "".join(f"[{key!r}]" for key in path)
