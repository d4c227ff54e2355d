"""Gymnasium spaces as plain data, so that a store can keep them without pickle."""

from __future__ import annotations

import math
import string
from typing import Annotated, Any, Literal, get_args

import gymnasium as gym
import msgspec
import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.errors import InputError

MOST_VALUES = 2**27  # The limit for one array at one step. An 8K RGB frame has 100 million.

Dtype = Literal[
    "bool",
    "int8", "int16", "int32", "int64",
    "uint8", "uint16", "uint32", "uint64",
    "float16", "float32", "float64",
]  # fmt: skip
Shape = tuple[Annotated[int, msgspec.Meta(ge=0)], ...]
# One number for all values, or one for each in C order. JSON has no infinity.
Numbers = tuple[int | float | Literal["inf", "-inf"], ...]


class _Space(msgspec.Struct, frozen=True, tag_field="type"):
    pass


class _ArraySpace(_Space, frozen=True):
    shape: Shape
    dtype: Dtype

    def __post_init__(self) -> None:
        if math.prod(self.shape) > MOST_VALUES:
            raise InputError(
                f"A space of shape {self.shape} is past the limit of {MOST_VALUES:,} values "
                "an array. Make it smaller, or split it into a Dict."
            )

    def bounds(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the lower and the upper bound of each value."""
        raise NotImplementedError

    def _spread(self, numbers: Numbers) -> NDArray[Any]:
        array = np.array([float(n) if isinstance(n, str) else n for n in numbers], self.dtype)
        return np.broadcast_to(array.reshape(() if array.size == 1 else self.shape), self.shape)

    def __str__(self) -> str:
        low, high = (_span(bound) for bound in self.bounds())
        return f"{type(self).__name__}({low} to {high}, shape {self.shape}, {self.dtype})"


class Box(_ArraySpace, frozen=True, tag=True):
    low: Numbers
    high: Numbers

    def bounds(self) -> tuple[NDArray[Any], NDArray[Any]]:
        return self._spread(self.low), self._spread(self.high)

    def to_gym(self) -> gym.Space[Any]:
        low, high = self.bounds()
        return gym.spaces.Box(low.copy(), high.copy(), self.shape, np.dtype(self.dtype).type)


class Discrete(_ArraySpace, frozen=True, tag=True):
    n: int
    start: int = 0

    def bounds(self) -> tuple[NDArray[Any], NDArray[Any]]:
        return self._spread((self.start,)), self._spread((self.start + self.n - 1,))

    def to_gym(self) -> gym.Space[Any]:
        return gym.spaces.Discrete(self.n, start=self.start, dtype=self.dtype)


class MultiDiscrete(_ArraySpace, frozen=True, tag=True):
    nvec: Numbers
    start: Numbers = (0,)

    def bounds(self) -> tuple[NDArray[Any], NDArray[Any]]:
        start = self._spread(self.start)
        return start, start + (self._spread(self.nvec) - 1)

    def to_gym(self) -> gym.Space[Any]:
        nvec, start = self._spread(self.nvec), self._spread(self.start)
        return gym.spaces.MultiDiscrete(nvec, dtype=self.dtype, start=start)


class MultiBinary(_ArraySpace, frozen=True, tag=True):
    def bounds(self) -> tuple[NDArray[Any], NDArray[Any]]:
        return self._spread((0,)), self._spread((1,))

    def to_gym(self) -> gym.Space[Any]:
        return gym.spaces.MultiBinary(self.shape[0] if len(self.shape) == 1 else self.shape)


class Text(_Space, frozen=True, tag=True):
    min_length: int
    max_length: int
    charset: str

    def to_gym(self) -> gym.Space[Any]:
        return gym.spaces.Text(self.max_length, min_length=self.min_length, charset=self.charset)

    def __str__(self) -> str:
        return f"Text({self.min_length} to {self.max_length} of {len(self.charset)} characters)"


class Dict(_Space, frozen=True, tag=True):
    items: tuple[tuple[str | int, Space], ...]

    def to_gym(self) -> gym.Space[Any]:
        items: list[Any] = [(key, space.to_gym()) for key, space in self.items]
        return gym.spaces.Dict(items)


class Tuple(_Space, frozen=True, tag=True):
    spaces: tuple[Space, ...]

    def to_gym(self) -> gym.Space[Any]:
        return gym.spaces.Tuple(space.to_gym() for space in self.spaces)


ANY_TEXT = Text(0, 2**16, "".join(sorted(string.printable)))  # Other characters are stored too.

ArraySpace = Box | Discrete | MultiDiscrete | MultiBinary
LeafSpace = ArraySpace | Text
Space = LeafSpace | Dict | Tuple


def describe_space(space: gym.Space[Any]) -> Space:
    """Convert a Gymnasium space to plain data. `to_gym()` converts it back."""
    match space:
        case gym.spaces.Box():
            return Box(*_layout(space), _numbers(space.low), _numbers(space.high))
        case gym.spaces.Discrete():
            return Discrete(*_layout(space), int(space.n), int(space.start))
        case gym.spaces.MultiDiscrete():
            return MultiDiscrete(*_layout(space), _numbers(space.nvec), _numbers(space.start))
        case gym.spaces.MultiBinary():
            return MultiBinary(*_layout(space))
        case gym.spaces.Text():
            return Text(space.min_length, space.max_length, "".join(sorted(space.character_set)))
        case gym.spaces.Dict() if all(isinstance(key, str | int) for key in space.spaces):
            return Dict(tuple((key, describe_space(part)) for key, part in space.spaces.items()))
        case gym.spaces.Tuple():
            return Tuple(tuple(describe_space(part) for part in space.spaces))
        case gym.Space() if space.dtype is not None and np.dtype(space.dtype).kind == "U":
            return ANY_TEXT  # A space of sentences, such as MiniGrid's missions.
    raise InputError(
        f"The space {space} cannot be stored. Wrap the env so that it uses Box, Discrete, "
        "MultiDiscrete, MultiBinary, Text, Tuple, and Dict with text or integer keys."
    )


def _layout(space: gym.Space[Any]) -> tuple[Shape, Any]:
    dtype = np.dtype(space.dtype).name
    if dtype not in get_args(Dtype):
        raise InputError(f"{dtype} values cannot be stored. Use a type of at most 64 bits.")
    return tuple(int(size) for size in space.shape or ()), dtype


def _numbers(array: NDArray[Any]) -> Numbers:
    flat = array.ravel().astype(np.int8) if array.dtype == bool else array.ravel()
    values: list[Any] = (flat[:1] if (flat == flat[:1]).all() else flat).tolist()
    return tuple(n if math.isfinite(n) else "inf" if n > 0 else "-inf" for n in values)


def _span(bound: NDArray[Any]) -> str:
    numbers = [n if isinstance(n, str | int) else f"{n:g}" for n in _numbers(bound)]
    shown = ", ".join(map(str, numbers[:16])) + (", ..." if len(numbers) > 16 else "")
    return shown if len(numbers) == 1 else f"[{shown}]"
