"""Converts the old Gym's spaces to Gymnasium's.

Spaces are recognised by their class names, because many envs define look-alikes without Gym.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.leaves import as_numbers


class NamedChoices(spaces.Discrete):
    """MineRL's Enum, as an action. A store keeps the number, and the env gets the name."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(len(names))
        self.names = names


class OneHot(spaces.Discrete):
    """A Box that is marked `one_hot`, as an action. The env gets the vector."""

    def __init__(self, box: Any) -> None:
        super().__init__(int(np.prod(box.shape)))
        self.vectors = np.where(np.eye(int(self.n), dtype=bool), box.high, box.low)


def converted(old: Any, *, observed: bool) -> Space[Any]:
    if getattr(old, "one_hot", False) and not observed:
        return OneHot(old)
    kinds = {kind.__name__.removesuffix("Space") for kind in type(old).__mro__}
    if isinstance(old, Space) and not kinds & {"Dict", "Tuple", "Enum"}:
        return old
    if "Dict" in kinds or isinstance(old, Mapping):
        parts = getattr(old, "spaces", old).items()
        return spaces.Dict([(key, converted(part, observed=observed)) for key, part in parts])
    if "Tuple" in kinds:
        return spaces.Tuple(converted(part, observed=observed) for part in old.spaces)
    if "Enum" in kinds:
        names = [str(name) for name in old.values]
        letters = frozenset("".join(names))
        return (
            spaces.Text(max(map(len, names)), charset=letters) if observed else NamedChoices(names)
        )
    if "Box" in kinds:
        low, high = (np.full(old.shape, bound) for bound in (old.low, old.high))
        dtype = np.dtype(old.dtype)
        if dtype.kind == "f":  # Gymnasium warns of bounds in a wider type.
            low, high = low.astype(dtype), high.astype(dtype)
        return spaces.Box(low, high, tuple(map(int, old.shape)), dtype.type)
    if "MultiDiscrete" in kinds:
        return spaces.MultiDiscrete(old.nvec)
    if "MultiBinary" in kinds:
        return spaces.MultiBinary(old.n)
    if "Discrete" in kinds:
        first = getattr(old, "begin", getattr(old, "start", 0))  # MineRL's name, or Gym's.
        return spaces.Discrete(int(old.n), start=int(first))
    if "Text" in kinds and hasattr(old, "character_set"):
        return spaces.Text(old.max_length, min_length=old.min_length, charset=old.character_set)
    raise InputError(
        f"The space {old!r} has no counterpart in Gymnasium. Wrap the env so that it uses Box, "
        "Discrete, MultiDiscrete, MultiBinary, Text, Tuple and Dict."
    )


def with_numbers(space: Space[Any], action: Any) -> Any:
    """Replace each name or one-hot vector in an action with the index of that choice."""

    def number(part: Space[Any], value: Any) -> Any:
        vector = as_numbers(value) if isinstance(part, OneHot) else None
        if isinstance(part, OneHot) and vector is not None and vector.size == part.n > 1:
            if np.count_nonzero(vector > 0) != 1:
                raise InputError(f"A one-hot action has one value above 0, unlike {vector}.")
            return int((vector > 0).argmax())
        if not (isinstance(part, NamedChoices) and _is_text(value)):
            return value
        if str(value) not in part.names:
            raise InputError(f"There is no choice {str(value)!r}. {choices(value, part.names)}")
        return part.names.index(str(value))

    return _mapped(number, space, action)


def as_native(space: Space[Any], action: Any) -> Any:
    """Convert an action to the form that the old env takes."""

    def native(part: Space[Any], value: Any) -> Any:
        if isinstance(part, OneHot):
            return part.vectors[int(value)].copy()
        return part.names[int(value)] if isinstance(part, NamedChoices) else value

    return _mapped(native, space, with_numbers(space, action))


def with_plain_text(space: Space[Any], observation: Any) -> Any:
    """Convert the text in an observation to `str`, since MineRL gives text as arrays."""
    return _mapped(lambda _, value: str(value) if _is_text(value) else value, space, observation)


def _is_text(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind == "U" and not value.shape
    return isinstance(value, str)


def _mapped(change: Any, space: Space[Any], value: Any) -> Any:
    """Apply `change` to each leaf.

    Leave parts that do not fit the space, for the recorder to refuse.
    """
    if isinstance(space, spaces.Dict) and isinstance(value, Mapping):
        return {
            key: _mapped(change, space[key], part) if key in space.spaces else part
            for key, part in value.items()
        }
    is_sequence = isinstance(value, tuple | list)
    if isinstance(space, spaces.Tuple) and is_sequence and len(value) == len(space):
        return tuple(_mapped(change, *pair) for pair in zip(space, value, strict=True))
    return change(space, value)
