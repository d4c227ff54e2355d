"""The stores behind a dataset, as one run of numbered episodes."""

import math
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.s3.urls import Url
from demoreel.dataset.shard_reader import Cache
from demoreel.dataset.store import Source, Store, as_store, reader_of, views_of
from demoreel.schemas.arguments import is_integer
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError
from demoreel.schemas.minecraft import TICKS_PER_SECOND

Indices = NDArray[np.int64]
Stores = Source | Sequence[Source] | Sequence[tuple[Source, float]] | Mapping[Any, float]

MOST_STRIDE = 1000
_SELECT = "Keep one rate, as in store.select(lambda episode: episode.ticks_per_step == 1)"


class Sources:
    """Arrays with an entry for each episode, so that a whole batch is looked up at once."""

    def __init__(self, stores: Stores, stride: int, rate: float | None) -> None:
        named, weights = _named(stores)
        self.shares = None if weights is None else _shares(named, weights)
        self.stores = tuple(map(as_store, named))
        for store in self.stores:
            if not len(store):
                raise InputError(f"{store.path} {store._why_empty}.")
        self.is_remote = any(isinstance(store.path, Url) for store in self.stores)
        counts = [len(store) for store in self.stores]
        self.store_of = np.repeat(np.arange(len(counts)), counts)
        self.position = np.concatenate([np.arange(count) for count in counts])
        self.length = np.concatenate([store.lengths for store in self.stores])
        self.last_row = self.length - np.concatenate(list(map(_lacks_last, self.stores)))
        ticks = [store._fact("ticks_per_step").fill_null(0).to_numpy() for store in self.stores]
        self.stride = self._strides(np.concatenate(ticks), stride, rate)

    def __len__(self) -> int:
        return len(self.length)

    def episode(self, number: int) -> Episode:
        """What is read for it is not asked for again, and so not kept, unless others share it."""
        store = self.stores[int(self.store_of[number])]
        episode = store._episode(self.position[number], Cache())
        reader = reader_of(episode)
        is_packed = reader.place.shard_rows > reader.stored_rows
        return store._episode(self.position[number]) if is_packed else episode

    def rounds(self) -> set[int]:
        """The DAgger rounds that there are. An episode with none counts as round 0."""
        found = (store._fact("round").fill_null(0).unique().to_pylist() for store in self.stores)
        return set().union(*found)

    @cached_property
    def fingerprint(self) -> int:
        """Of the episodes' ids and first steps, in order."""
        ids = ("".join(store._fact("id").to_pylist()) for store in self.stores)
        offsets = np.concatenate([store._fact("offset").to_numpy() for store in self.stores])
        return zlib.crc32(",".join(ids).encode() + offsets.astype("<i8").tobytes())

    def _strides(self, ticks: NDArray[Any], stride: int, rate: float | None) -> NDArray[np.int64]:
        if not (is_integer(stride) and 1 <= stride <= MOST_STRIDE):
            raise InputError(f"stride is a number of steps, 1 to {MOST_STRIDE:,}, not {stride!r}.")
        known = np.unique(ticks[ticks > 0])
        if rate is None:
            if len(known) > 1:
                first, second = (self._rate_at(ticks, ticks == value) for value in known[:2])
                raise InputError(
                    f"The tick rates differ: {first}, and {second}. {_remedy_for(ticks)}."
                )
            return np.full(len(ticks), stride, np.int64)
        if stride != 1 or not (isinstance(rate, Real) and 0 < rate < math.inf):
            raise InputError("Give either stride, or rate as a positive number of steps a second.")
        if not ticks.all():
            remedy = _SELECT if len(known) > 1 else "Give stride, which counts steps, in its place"
            raise InputError(
                f"rate={rate:g} cannot be met: {self._rate_at(ticks, ticks == 0)}. {remedy}."
            )
        strides = TICKS_PER_SECOND / rate / ticks
        whole = np.clip(np.rint(strides), 1, MOST_STRIDE)
        if (unfit := ~np.isclose(strides, whole, rtol=1e-4)).any():
            raise InputError(
                f"rate={rate:g} is no whole number of steps: {self._rate_at(ticks, unfit)}. "
                f"{_remedy_for(ticks)}."
            )
        return np.asarray(whole, np.int64)

    def _rate_at(self, ticks: NDArray[Any], which: NDArray[np.bool_]) -> str:
        number = int(which.argmax())
        path = self.stores[self.store_of[number]].path
        rate = f"{TICKS_PER_SECOND / ticks[number]:g} steps a second" if ticks[number] else None
        return f"episode {self.episode(number).id} of {path} has {rate or 'no known rate'}"


def _lacks_last(store: Store) -> NDArray[np.bool_]:
    lacks, cut = (store._fact(k).to_numpy() for k in ("lacks_final_observation", "trimmed_end"))
    return np.asarray(lacks & (cut == 0))


def _remedy_for(ticks: NDArray[Any]) -> str:
    """A rate that suits every episode, if there is one."""
    common = math.lcm(*np.unique(ticks).tolist())
    if not 0 < common <= MOST_STRIDE * int(ticks.min()):
        return _SELECT
    return f"Give rate={TICKS_PER_SECOND / common:g}, or that divided by a whole number"


def _named(stores: Any) -> tuple[list[Any], list[Any] | None]:
    """The stores, and their weights if they have any."""
    if isinstance(stores, Store | Episode | str | os.PathLike) or not isinstance(stores, Iterable):
        stores = [stores]
    given = list(stores)
    if not given:
        raise InputError("Give a store, a list of stores, or a mapping from stores to weights.")
    if isinstance(stores, Mapping):
        return given, list(stores.values())
    if all(map(_is_weighted, given)):
        return [store for store, _ in given], [weight for _, weight in given]
    if any(map(_is_weighted, given)):
        raise InputError("Only some of the stores have a weight. Give one to each, or to none.")
    return views_of(given) if all(isinstance(e, Episode) for e in given) else given, None


def _is_weighted(item: object) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and not isinstance(item[1], Episode)


def _shares(stores: list[Any], weights: list[Any]) -> NDArray[np.float64]:
    for store, weight in zip(stores, weights, strict=True):
        if not (isinstance(weight, Real) and 0 < float(weight) < math.inf):
            raise InputError(f"The weight of {store} must be a positive number, not {weight!r}.")
    shares = np.array(weights, float)
    return np.asarray(shares / shares.sum())
