"""The stores behind a dataset, as one run of numbered episodes."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.root import StorePath
from demoreel.dataset.shard_reader import Cache
from demoreel.dataset.store import Store, as_store
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError
from demoreel.schemas.minecraft import TICKS_PER_SECOND

Indices = NDArray[np.int64]
Source = Store | StorePath
Stores = Source | Sequence[Source] | Mapping[Any, float]

MOST_STRIDE = 1000


class Sources:
    """Arrays with an entry for each episode, so that a whole batch is looked up at once."""

    def __init__(self, stores: Stores, stride: int, rate: float | None) -> None:
        given = [stores] if isinstance(stores, Store | str | os.PathLike) else stores
        if not isinstance(given, Iterable) or not (named := list(given)):
            raise InputError("Give a store, a list of stores, or a mapping from stores to weights.")
        self.shares = _shares(stores) if isinstance(stores, Mapping) else None
        self.stores = tuple(map(as_store, named))
        for store in self.stores:
            if not len(store):
                raise InputError(f"{store.path} {store._why_empty}.")
        counts = [len(store) for store in self.stores]
        self.store_of = np.repeat(np.arange(len(counts)), counts)
        self.position = np.concatenate([np.arange(count) for count in counts])
        self.length = np.concatenate([store.lengths for store in self.stores])
        ticks = [store._fact("ticks_per_step").fill_null(0).to_numpy() for store in self.stores]
        self.stride = self._strides(np.concatenate(ticks), stride, rate)

    def __len__(self) -> int:
        return len(self.length)

    def episode(self, number: int) -> Episode:
        """With a cache of its own, since what is read from it is not asked for again."""
        store = self.stores[int(self.store_of[number])]
        return store._episode(self.position[number], Cache())

    def _strides(self, ticks: NDArray[Any], stride: int, rate: float | None) -> NDArray[np.int64]:
        if not (is_whole(stride) and 1 <= stride <= MOST_STRIDE):
            raise InputError(f"stride is a number of steps, 1 to {MOST_STRIDE:,}, not {stride!r}.")
        if rate is None:
            known = np.unique(ticks[ticks > 0])
            if len(known) > 1:
                first, second = (self._rate_at(ticks, ticks == value) for value in known[:2])
                common = TICKS_PER_SECOND / math.lcm(*known.tolist())
                raise InputError(
                    f"The tick rates differ: {first}, and {second}. Give rate={common:g} to merge "
                    "the quicker steps, or select episodes of one rate."
                )
            return np.full(len(ticks), stride, np.int64)
        if stride != 1 or not (isinstance(rate, Real) and 0 < rate < math.inf):
            raise InputError("Give either stride, or rate as a positive number of steps a second.")
        strides = TICKS_PER_SECOND / rate / np.maximum(ticks, 1)
        whole = np.clip(np.rint(strides), 1, MOST_STRIDE)
        if (unfit := (ticks == 0) | ~np.isclose(strides, whole, rtol=1e-4)).any():
            raise InputError(
                f"rate={rate:g} is no whole number of steps: {self._rate_at(ticks, unfit)}. "
                "Give a rate that divides that, or a stride."
            )
        return np.asarray(whole, np.int64)

    def _rate_at(self, ticks: NDArray[Any], which: NDArray[np.bool_]) -> str:
        number = int(which.argmax())
        path = self.stores[self.store_of[number]].path
        rate = f"{TICKS_PER_SECOND / ticks[number]:g} steps a second" if ticks[number] else None
        return f"episode {self.episode(number).id} of {path} has {rate or 'no known rate'}"


def is_whole(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def _shares(weights: Mapping[Any, float]) -> NDArray[np.float64]:
    for store, weight in weights.items():
        if not (isinstance(weight, Real) and 0 < weight < math.inf):
            raise InputError(f"The weight of {store} must be a positive number, not {weight!r}.")
    shares = np.array(list(weights.values()), float)
    return np.asarray(shares / shares.sum())
