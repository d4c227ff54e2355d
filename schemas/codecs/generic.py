"""Codecs for envs whose controls are their own actions."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoreel.schemas.codecs.base import ActionCodec, with_trailing_shape
from demoreel.schemas.errors import InputError
from demoreel.schemas.spaces import Box, Discrete, MultiBinary, MultiDiscrete

_MOST_BINS = 2**24


class UniformCodec(ActionCodec, frozen=True, kw_only=True, tag="uniform"):
    """Evenly spaced levels from each value's lower bound to its upper one.

    The default count is odd, so that the middle of a range is exact, as both ends are. A side with
    no bound gets one, `reach` beyond zero or the other bound. Values outside take the last level.
    """

    space: Box
    bins: int = 255
    reach: float = 10.0

    def __post_init__(self) -> None:
        if not (isinstance(self.bins, int) and 2 <= self.bins <= _MOST_BINS):
            raise InputError(f"bins is a whole number from 2 to {_MOST_BINS:,}, not {self.bins!r}.")
        if not 0 < self.reach < math.inf:
            raise InputError(f"reach must be a positive number, not {self.reach!r}.")

    @property
    def nvec(self) -> NDArray[np.int64]:
        low, high = self._range()
        if np.dtype(self.space.dtype).kind == "f":
            return np.full(self.space.shape, self.bins, np.int64)
        return np.asarray(np.minimum(high - low + 1, self.bins), np.int64)

    def encode(self, controls: ArrayLike) -> NDArray[np.int64]:
        values = with_trailing_shape(controls, self.space.shape, "controls")
        if np.isnan(values).any():
            raise InputError("Controls hold NaN. Select the rows that have a label first.")
        low, high = self._range()
        # Halving first keeps the width of the widest float64 range finite.
        half_width = np.where(high > low, high / 2 - low / 2, 1)
        fraction = (np.clip(values.astype(np.float64), low, high) / 2 - low / 2) / half_width
        return np.asarray(np.rint(fraction * (self.nvec - 1)), np.int64)

    def decode(self, actions: ArrayLike) -> NDArray[Any]:
        low, high = self._range()
        fraction = self._checked(actions) / np.maximum(self.nvec - 1, 1)
        values = np.clip(low * (1 - fraction) + high * fraction, low, high)
        dtype = np.dtype(self.space.dtype)
        if dtype.kind in "iu":  # The largest 64-bit integers round up, out of their type.
            values = np.minimum(values, np.nextafter(np.iinfo(dtype).max + 1.0, 0))
        return np.asarray(values if dtype.kind == "f" else np.rint(values), dtype)

    def carry(self, controls: ArrayLike, breaks: ArrayLike = ()) -> NDArray[Any]:
        # On even levels, carrying the error is the same as rounding the running total.
        values = with_trailing_shape(controls, self.space.shape, "controls").astype(np.float64)
        low, high = self._range()
        step = np.where(high > low, (high - low) / np.maximum(self.nvec - 1, 1), 1)
        runs = np.split((np.clip(values, low, high) - low) / step, np.asarray(breaks, np.int64))
        rounded = [np.diff(np.floor(run.cumsum(axis=0) + 0.5), axis=0, prepend=0) for run in runs]
        return self.decode(np.clip(np.concatenate(rounded), 0, self.nvec - 1))

    def _range(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        low, high = (bound.astype(np.float64) for bound in self.space.bounds())
        return (
            np.where(np.isfinite(low), low, np.minimum(high, 0) - self.reach),
            np.where(np.isfinite(high), high, np.maximum(low, 0) + self.reach),
        )


class DiscreteCodec(ActionCodec, frozen=True, kw_only=True, tag="discrete"):
    """For a space that is discrete already: its values, counted from zero."""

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
