"""Merges the steps of a stride into one step.

Row t of a result stands for the steps from t up to t + stride, or to the episode's end.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.schemes import Field, Scheme
from demoreel.schemas.spaces import Box, LeafSpace, MultiBinary

Array = NDArray[Any]
Merge = Callable[[Array, int], Array]


def fold(values: Array, stride: int, combine: Callable[[Array, Array], Array]) -> Array:
    merged = values.copy()
    for ahead in range(1, min(stride, len(values))):
        merged[:-ahead] = combine(merged[:-ahead], values[ahead:])
    return merged


def merge_by_scheme(scheme: Scheme, controls: Array, stride: int) -> Array:
    """Merge controls by kind: sum the changes, keep the presses, and take the last target."""
    merged = (
        _merge_field(f, values, stride) for f, values in zip(scheme.fields, controls.T, strict=True)
    )
    return np.stack(list(merged), axis=1, dtype=controls.dtype)


def _merge_field(field: Field, values: Array, stride: int) -> Array:
    match field.kind:
        case "delta":
            return fold(values.astype(float), stride, np.add)
        case "held" if not field.is_key:
            return _mean(values, stride)
        case "held" if min(field.levels) < 0:
            return _opposite_keys(values, field.threshold, stride)
        case "held" | "once":
            return fold(values, stride, np.maximum)
    return fold(
        values,
        stride,
        lambda was, now: np.where((now == field.rest) & (field.kind == "choice"), was, now),
    )


def _opposite_keys(values: Array, threshold: float, stride: int) -> Array:
    """Merge two opposite keys. The key held longer wins, or in a tie the later key."""
    keys = np.sign(values) * (np.abs(values) > threshold)
    latest = fold(keys, stride, lambda was, now: np.where(now == 0, was, now))
    way = np.sign(2 * fold(keys, stride, np.add) + latest)
    return np.where(way == 0, values, way * fold(np.abs(values), stride, np.maximum))


def sum_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return a type in which a stride's sum does not overflow."""
    if dtype.itemsize >= 8:
        return dtype
    return np.dtype("float32" if dtype.kind == "f" else "int64")


def _mean(values: Array, stride: int) -> Array:
    counts = np.minimum(np.arange(len(values), 0, -1), stride).reshape(-1, *[1] * (values.ndim - 1))
    mean = fold(values.astype(float), stride, np.add) / counts
    return np.asarray(mean if values.dtype.kind == "f" else np.rint(mean), values.dtype)


MERGES: dict[str, Merge] = {
    "first": lambda values, stride: values,
    "last": lambda values, stride: fold(values, stride, lambda was, now: now),
    "max": lambda values, stride: fold(values, stride, np.maximum),
    "mean": _mean,
    "sum": lambda values, stride: fold(values.astype(sum_type(values.dtype)), stride, np.add),
}


def merges_for(space: LeafSpace) -> list[str]:
    """Return the merges that give a valid action. Choices cannot be summed or averaged."""
    if isinstance(space, Box):
        return list(MERGES)
    return ["first", "last", "max", *(["mean"] if isinstance(space, MultiBinary) else [])]


def usual_merge(space: LeafSpace) -> Merge:
    """Return the default merge for an action that has no scheme."""
    return MERGES[
        "mean" if isinstance(space, Box) else "max" if isinstance(space, MultiBinary) else "first"
    ]
