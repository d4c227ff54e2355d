"""Discretises controls by the levels that their scheme gives."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoreel.schemas.codecs.base import ActionCodec, diffuse, with_trailing_shape
from demoreel.schemas.errors import InputError, some_of
from demoreel.schemas.schemes import Field, Scheme

NOTCHES = 127  # The number of adjustments from a level to either edge of its range.
_ADJUSTMENTS = 2 * NOTCHES + 1


class AdjustedCodec(ActionCodec, frozen=True, kw_only=True):
    """A codec with a component for each field's level, and then an adjustment for each delta.

    An open-loop replay needs turns to within about 0.05 degrees. One softmax over so many levels
    would spread a turn's probability thinly, and "no turn" would always win. So a coarse level says
    which turn to make, and a wrong adjustment only moves the turn within that level's range.
    """

    @property
    def control_scheme(self) -> Scheme:
        raise NotImplementedError

    @property
    def adjusted(self) -> list[int]:
        """The component that each adjustment belongs to."""
        return [at for at, field in enumerate(self.control_scheme.fields) if field.kind == "delta"]

    @property
    def nvec(self) -> NDArray[np.int64]:
        counts = [len(field.levels) for field in self.control_scheme.fields]
        return np.array([*counts, *[_ADJUSTMENTS] * len(self.adjusted)])

    def encode(self, controls: ArrayLike) -> NDArray[np.int64]:
        values, levels, adjustments = self._values(controls), [], []
        for at, field in enumerate(self.control_scheme.fields):
            if field.kind == "delta":
                level, adjustment = _axis(field).encode(values[..., at])
                adjustments.append(adjustment)
            else:
                level = _nearest(field, values[..., at])
            levels.append(level)
        return np.stack([*levels, *adjustments], axis=-1).astype(np.int64)

    def decode(self, actions: ArrayLike) -> NDArray[np.float32]:
        fields, components = self.control_scheme.fields, np.moveaxis(self._checked(actions), -1, 0)
        values = [np.take(f.levels, level) for f, level in zip(fields, components, strict=False)]
        for at, adjustment in zip(self.adjusted, components[len(fields) :], strict=True):
            values[at] = _axis(fields[at]).decode(components[at], adjustment)
        return np.stack(values, axis=-1, dtype=np.float32)

    def carry(self, controls: ArrayLike, breaks: ArrayLike = ()) -> NDArray[np.float32]:
        carried, fields = self._values(controls).copy(), self.control_scheme.fields
        for at in self.adjusted:
            carried[:, at] = diffuse(carried[:, at], _axis(fields[at]).values(), breaks)
        return carried

    def _values(self, controls: ArrayLike) -> NDArray[Any]:
        values = with_trailing_shape(controls, (len(self.control_scheme.fields),), "controls")
        if np.isnan(values).any():
            raise InputError("Controls hold NaN. Select the rows that have a label first.")
        return values.astype(np.float32)


class LevelsCodec(AdjustedCodec, frozen=True, kw_only=True, tag="levels"):
    """A codec for an env whose action is a vector with a control scheme.

    Attributes:
        scheme: The control scheme, whose fields give the levels.
    """

    scheme: Scheme

    def __post_init__(self) -> None:
        if lacking := [field.name for field in self.scheme.fields if not field.levels]:
            raise InputError(f"The levels codec needs levels, and {some_of(lacking)} has none.")

    @property
    def control_scheme(self) -> Scheme:
        return self.scheme


class _Axis:
    """A delta's few coarse levels, and even notches on both sides of each."""

    def __init__(self, field: Field) -> None:
        self.levels = levels = np.array(field.levels, float)
        self._edges = np.array([-field.most, *(levels[1:] + levels[:-1]) / 2, field.most])
        self._notches = np.array([levels - self._edges[:-1], self._edges[1:] - levels]) / NOTCHES

    def encode(self, values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the nearest level, and the adjustment that comes nearest from there."""
        within = np.clip(values, self._edges[0], self._edges[-1])
        level = self._edges[1:-1].searchsorted(within)
        rest = within - self.levels[level]
        return level, np.rint(rest / self._notch(level, rest)) + NOTCHES

    def decode(self, level: NDArray[Any], adjustment: NDArray[Any]) -> NDArray[Any]:
        notches = adjustment - NOTCHES
        return np.asarray(self.levels[level] + notches * self._notch(level, notches))

    def values(self) -> NDArray[Any]:
        """Return every value that can be encoded, in rising order."""
        level, adjustment = np.indices((len(self.levels), _ADJUSTMENTS))
        return np.unique(self.decode(level, adjustment))

    def _notch(self, level: NDArray[Any], side: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self._notches[(side >= 0).astype(int), level])


_axis = cache(_Axis)


def _nearest(field: Field, values: NDArray[Any]) -> NDArray[Any]:
    if field.is_key:
        values = np.sign(values) * (np.abs(values) > field.threshold)
    elif field.kind == "choice":
        values = np.rint(values)
    levels = np.array(field.levels)
    return np.asarray(((levels[1:] + levels[:-1]) / 2).searchsorted(values))
