"""Codecs for envs whose controls are their own actions."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoreel.schemas.codecs.base import ActionCodec, diffuse, with_trailing_shape
from demoreel.schemas.errors import InputError
from demoreel.schemas.spaces import Box, Discrete, MultiBinary, MultiDiscrete

_MOST_BINS = 2**24


class UniformCodec(ActionCodec, frozen=True, kw_only=True, tag="uniform"):
    """A codec for a Box, with evenly spaced levels from each value's lower bound to its upper.

    The default number of levels is odd, so the middle of a range is exact, as both ends are. A side
    with no bound ends `reach` beyond zero or beyond the other bound. A value outside the range
    takes the nearest level.

    Attributes:
        space: The Box whose bounds the levels span.
        bins: The number of levels for each value.
    """

    space: Box
    bins: int = 255
    reach: float = 10.0

    def __post_init__(self) -> None:
        _check_settings(self.bins, reach=self.reach)

    @property
    def nvec(self) -> NDArray[np.int64]:
        low, high = self._range()
        if np.dtype(self.space.dtype).kind == "f":
            return np.full(self.space.shape, self.bins, np.int64)
        return np.asarray(np.minimum(high - low + 1, self.bins), np.int64)

    def encode(self, controls: ArrayLike) -> NDArray[np.int64]:
        values, (low, high) = _values_of(self.space, controls), self._range()
        # Halving first keeps the width of the widest float64 range finite.
        half_width = np.where(high > low, high / 2 - low / 2, 1)
        fraction = (np.clip(values, low, high) / 2 - low / 2) / half_width
        return np.asarray(np.rint(fraction * (self.nvec - 1)), np.int64)

    def decode(self, actions: ArrayLike) -> NDArray[Any]:
        low, high = self._range()
        fraction = self._checked(actions) / np.maximum(self.nvec - 1, 1)
        return _typed(self.space, np.clip(low * (1 - fraction) + high * fraction, low, high))

    def carry(self, controls: ArrayLike, breaks: ArrayLike = ()) -> NDArray[Any]:
        # On even levels, carrying the error is the same as rounding the running total.
        values, (low, high) = _values_of(self.space, controls), self._range()
        step = np.where(high > low, (high - low) / np.maximum(self.nvec - 1, 1), 1)
        runs = np.split((np.clip(values, low, high) - low) / step, np.asarray(breaks, np.int64))
        rounded = [np.diff(np.floor(run.cumsum(axis=0) + 0.5), axis=0, prepend=0) for run in runs]
        return self.decode(np.clip(np.concatenate(rounded), 0, self.nvec - 1))

    def _covers(self, space: Any) -> bool:
        """Say whether the levels reach both bounds of a Box."""
        (low, high), (least, most) = self._range(), space.bounds()
        return bool(np.all((low <= least) & (most <= high)))

    def _clips(self, controls: ArrayLike, space: Any) -> NDArray[np.bool_]:
        """Find the actions that lie far beyond the levels, although `space` allows them."""
        values, (low, high) = np.clip(controls, *space.bounds()), self._range()
        slack = high / 10 - low / 10
        beyond = (values < low - slack) | (values > high + slack)
        return np.asarray(beyond.any(axis=tuple(range(-len(space.shape), 0))))

    def _range(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        low, high = (bound.astype(np.float64) for bound in self.space.bounds())
        return (
            np.where(np.isfinite(low), low, np.minimum(high, 0) - self.reach),
            np.where(np.isfinite(high), high, np.maximum(low, 0) + self.reach),
        )


class LogCodec(ActionCodec, frozen=True, kw_only=True, tag="log"):
    """A codec for a Box with no bounds, whose actions may be thousandths or thousands.

    The levels are evenly spaced within about `scale` of zero. From there up to `reach`, each level
    is larger than the last by the same share, which is 1% with the defaults. The levels therefore
    suit any data, and do not depend on which episodes came first. If the bounds exclude zero, the
    levels are centred on the nearer bound.

    Attributes:
        space: The Box that it encodes.
        bins: The number of levels for each value.
        scale: The distance from zero within which the levels are evenly spaced.
    """

    space: Box
    bins: int = 4095
    scale: float = 0.001
    reach: float = 1e6

    def __post_init__(self) -> None:
        _check_settings(self.bins, scale=self.scale, reach=self.reach)

    @property
    def nvec(self) -> NDArray[np.int64]:
        return np.full(self.space.shape, self.bins, np.int64)

    def encode(self, controls: ArrayLike) -> NDArray[np.int64]:
        values = np.clip(_values_of(self.space, controls), *self.space.bounds())
        away = np.clip(values - self._origin, -self.reach, self.reach)
        level = np.arcsinh(away / self.scale) / self._growth + self._middle
        return np.asarray(np.rint(level), np.int64)

    def decode(self, actions: ArrayLike) -> NDArray[Any]:
        away = self.scale * np.sinh((self._checked(actions) - self._middle) * self._growth)
        return _typed(self.space, np.clip(self._origin + away, *self.space.bounds()))

    def carry(self, controls: ArrayLike, breaks: ArrayLike = ()) -> NDArray[Any]:
        values = _values_of(self.space, controls)
        actions = np.add.outer(np.arange(self.bins), np.zeros(self.space.shape, int))
        levels = self.decode(actions).astype(np.float64)
        for at in np.ndindex(self.space.shape):
            values[:, *at] = diffuse(values[:, *at], np.unique(levels[:, *at]), breaks)
        return _typed(self.space, values)

    @property
    def _origin(self) -> NDArray[np.float64]:
        return np.asarray(np.clip(0.0, *self.space.bounds()), np.float64)

    @property
    def _middle(self) -> float:
        return (self.bins - 1) / 2

    @property
    def _growth(self) -> float:
        return math.asinh(self.reach / self.scale) / self._middle


class DiscreteCodec(ActionCodec, frozen=True, kw_only=True, tag="discrete"):
    """A codec for a space that is already discrete. It counts the space's values from zero.

    Attributes:
        space: The space that it encodes.
    """

    space: Discrete | MultiDiscrete | MultiBinary

    @property
    def nvec(self) -> NDArray[np.int64]:
        low, high = self.space.bounds()
        return np.asarray(high.astype(np.int64) - low + 1, np.int64)

    def encode(self, controls: ArrayLike) -> NDArray[np.int64]:
        values = with_trailing_shape(controls, self.space.shape, "controls")
        return self._checked(values - self.space.bounds()[0].astype(np.int64))

    def decode(self, actions: ArrayLike) -> NDArray[Any]:
        return np.asarray(self._checked(actions) + self.space.bounds()[0], self.space.dtype)


def _check_settings(bins: int, **positive: float) -> None:
    if not (isinstance(bins, int) and 2 <= bins <= _MOST_BINS):
        raise InputError(f"bins is a whole number from 2 to {_MOST_BINS:,}, not {bins!r}.")
    for name, value in positive.items():
        if not 0 < value < math.inf:
            raise InputError(f"{name} must be a positive number, not {value!r}.")


def _values_of(space: Box, controls: ArrayLike) -> NDArray[np.float64]:
    values = with_trailing_shape(controls, space.shape, "controls").astype(np.float64)
    if np.isnan(values).any():
        raise InputError("Controls hold NaN. Select the rows that have a label first.")
    return values


def _typed(space: Box, values: NDArray[Any]) -> NDArray[Any]:
    dtype = np.dtype(space.dtype)
    if dtype.kind in "iu":  # The largest 64-bit integers round up, out of their type.
        values = np.minimum(values, np.nextafter(np.iinfo(dtype).max + 1.0, 0))
    return np.asarray(values if dtype.kind == "f" else np.rint(values), dtype)
