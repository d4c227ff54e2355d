"""The stores behind a dataset, as one run of numbered episodes."""

import math
import operator
import os
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from demoreel.dataset.format.shard_reader import Cache
from demoreel.dataset.loading.rates import strides_for
from demoreel.dataset.storage.s3.urls import Url
from demoreel.dataset.store import Source, Store, as_store, reader_of, views_of
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError
from demoreel.schemas.places import Place

Indices = NDArray[np.int64]
Stores = Source | Sequence[Source] | Sequence[tuple[Source, float]] | Mapping[Any, float]

T = TypeVar("T")


class Sources:
    """Arrays with an entry for each episode, so that a whole batch is looked up at once."""

    def __init__(self, stores: Stores, stride: int, rate: float | None) -> None:
        named, weights = _named(stores)
        self.shares = None if weights is None else _shares(named, weights)
        self.stores = _opened(named)
        self.is_remote = any(isinstance(store.path, Url) for store in self.stores)
        counts = [len(store) for store in self.stores]
        self.store_of = np.repeat(np.arange(len(counts)), counts)
        self.position = np.concatenate([np.arange(count) for count in counts])
        self.length = np.concatenate([store.lengths for store in self.stores])
        self.last_row = self.length - np.concatenate(list(map(_lacks_last, self.stores)))
        rates = np.concatenate([store._rates() for store in self.stores])
        self.stride = strides_for(rates, stride, rate, self._name)
        self.moves = 0  # How many times the stores have been replaced, to follow their episodes.

    def __len__(self) -> int:
        return len(self.length)

    def episode(self, number: int) -> Episode:
        """Return an episode. Its reads are cached only if other episodes share its shard."""
        store = self.stores[int(self.store_of[number])]
        episode = store._episode(self.position[number], Cache())
        reader = reader_of(episode)
        is_packed = reader.place.shard_rows > reader.stored_rows
        episode = store._episode(self.position[number]) if is_packed else episode
        # `following` moves all the episodes at once, which keeps them on the quick path.
        return msgspec.structs.replace(episode, _rows=replace(reader_of(episode), follows=False))

    def rounds(self) -> set[int]:
        """Return the DAgger rounds of the episodes. An episode with no round counts as round 0."""
        found = (store._fact("round").fill_null(0).unique().to_pylist() for store in self.stores)
        return set().union(*found)

    def fact(self, name: str) -> Any:
        """Return one fact of every episode, as an Arrow array."""
        return pa.concat_arrays([store._fact(name).combine_chunks() for store in self.stores])

    @cached_property
    def fingerprint(self) -> int:
        """A checksum of the episodes' ids and first steps, in order."""
        ids = ("".join(store.ids) for store in self.stores)
        offsets = np.concatenate([store._fact("offset").to_numpy() for store in self.stores])
        return zlib.crc32(",".join(ids).encode() + offsets.astype("<i8").tobytes())

    def shard_of(self, number: int) -> str:
        store = self.stores[self.store_of[number]]
        return str(store._catalog.table["shard"][store._rows[self.position[number]]].as_py())

    def place_of(self, number: int, column: Column) -> Place:
        store: Store = self.stores[self.store_of[number]]
        row = store._rows[self.position[number]]
        if column.role != "layer":
            return store._catalog.place(row)
        place = store._catalog.layers(np.array([row]))[0][column.name].place
        assert place
        return place

    def shard_tag(self, number: int) -> bytes:
        """Return a nonzero byte that hashes where an episode and its layers are stored."""
        store = self.stores[self.store_of[number]]
        layers = store._catalog.table["layers"][store._rows[self.position[number]]].as_py()
        return bytes([zlib.crc32(layers or b"", int(self.shard_of(number)[:8], 16)) % 255 + 1])

    def following(self, read: Callable[[], T]) -> T:
        """Call `read`, and again if it fails because compaction and gc have moved episodes."""
        while True:
            try:
                return read()
            except DamageError:
                stores = tuple(store._followed() for store in self.stores)
                if all(map(operator.is_, stores, self.stores)):
                    raise
                self.stores, self.moves = stores, self.moves + 1

    def _name(self, number: int) -> str:
        return f"episode {self.episode(number).id} of {self.stores[self.store_of[number]].path}"


def stores_in(stores: Stores) -> tuple[Store, ...]:
    """Open one store or several, for a trainer that takes no weights."""
    named, weights = _named(stores)
    if weights is not None:
        raise InputError("This takes a store or a list of stores, with no weights. Leave them out.")
    return _opened(named)


def _opened(named: list[Any]) -> tuple[Store, ...]:
    stores = tuple(map(as_store, named))
    for store in stores:
        if not len(store):
            raise InputError(f"{store.path} {store._why_empty}.")
    return stores


def _lacks_last(store: Store) -> NDArray[np.bool_]:
    lacks, cut = (store._fact(k).to_numpy() for k in ("lacks_final_observation", "trimmed_end"))
    return np.asarray(lacks & (cut == 0))


def _named(stores: Any) -> tuple[list[Any], list[Any] | None]:
    """Return the stores, and their weights if they have any."""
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
