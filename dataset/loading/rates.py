"""The stride that brings each episode to one rate."""

import math
from collections.abc import Callable
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.arguments import is_integer
from demoreel.schemas.errors import InputError
from demoreel.schemas.rates import ALIKE_RATES

MOST_STRIDE = 1000

Rates = NDArray[np.float64]  # Steps a second, or NaN where that is unknown.

_SELECT = "Keep one rate, as in store.where('fps == {!r}')"


def strides_for(
    rates: Rates, stride: int, rate: float | None, name: Callable[[int], str]
) -> NDArray[np.int64]:
    """Return each episode's stride. `name` describes the episode at an index, for messages."""

    def first_of(which: NDArray[np.bool_]) -> str:
        at = int(which.argmax())
        own = "no known rate" if np.isnan(rates[at]) else f"{rates[at]:g} steps a second"
        return f"{name(at)} has {own}"

    if not (is_integer(stride) and 1 <= stride <= MOST_STRIDE):
        raise InputError(f"stride is a number of steps, 1 to {MOST_STRIDE:,}, not {stride!r}.")
    unknown = np.isnan(rates)
    known = np.unique(rates[~unknown])
    differ = len(known) > 1 and known[-1] > known[0] * (1 + ALIKE_RATES)
    if rate is None:
        if differ:
            remedy = _SELECT.format(float(known[-1])) if unknown.any() else _remedy_for(known)
            fastest, slowest = first_of(rates == known[-1]), first_of(rates == known[0])
            raise InputError(f"The rates differ: {fastest}, and {slowest}. {remedy}.")
        return np.full(len(rates), stride, np.int64)
    if stride != 1 or not (isinstance(rate, Real) and 0 < rate < math.inf):
        raise InputError("Give either stride, or rate as a positive number of steps a second.")
    if unknown.any():
        in_steps = "Give stride, which counts steps, in its place"
        remedy = _SELECT.format(float(known[-1])) if differ else in_steps
        raise InputError(f"rate={rate:g} cannot be met: {first_of(unknown)}. {remedy}.")
    if (unfit := ~is_whole_stride(rates, rate)).any():
        raise InputError(
            f"rate={rate:g} is no whole number of steps: {first_of(unfit)}. {_remedy_for(known)}."
        )
    return np.asarray(np.rint(rates / rate), np.int64)


def is_whole_stride(rates: Rates, rate: float) -> NDArray[np.bool_]:
    strides = rates / rate
    whole = np.clip(np.rint(strides), 1, MOST_STRIDE)
    return np.asarray(np.isclose(strides, whole, rtol=ALIKE_RATES))


def _remedy_for(known: Rates) -> str:
    """Suggest the highest rate that suits every episode, or else selecting one rate."""
    candidates = (known[0] / stride for stride in range(1, 101))
    common = next((rate for rate in candidates if is_whole_stride(known, rate).all()), None)
    if common is None:
        return _SELECT.format(float(known[-1]))
    return f"Give rate={common:g}, or that divided by a whole number"
