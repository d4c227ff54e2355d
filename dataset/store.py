"""A store, opened for reading."""

import operator
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import SupportsIndex, overload

import msgspec
import numpy as np
from numpy.typing import NDArray

from demoreel.dataset import pending
from demoreel.dataset.catalog import Catalog
from demoreel.dataset.root import StorePath, read_catalog, resolve
from demoreel.dataset.shard_reader import Cache, EpisodeReader
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import UnknownKeyError


class Store:
    """The episodes of a store at one version, in commit order. Later commits do not change it.

    Index it by position, by slice or by episode id. `demoreel.open` makes one.
    """

    def __init__(self, path: Path, catalog: Catalog) -> None:
        assert catalog.spec
        self.path = path
        self.version = catalog.version
        self.spec = catalog.spec
        self._catalog = catalog
        self._cache = Cache()

    def __repr__(self) -> str:
        return f"<Store {self.path}: {len(self)} episodes at version {self.version}>"

    def __len__(self) -> int:
        return len(self._catalog.table)

    def __iter__(self) -> Iterator[Episode]:
        return map(self._episode, range(len(self)))

    def __contains__(self, episode: object) -> bool:
        key = episode.id if isinstance(episode, Episode) else episode
        return isinstance(key, str) and self._catalog.find(key) is not None

    @overload
    def __getitem__(self, key: SupportsIndex | str) -> Episode: ...
    @overload
    def __getitem__(self, key: slice) -> list[Episode]: ...
    def __getitem__(self, key: SupportsIndex | str | slice) -> Episode | list[Episode]:
        if isinstance(key, slice):
            return [self._episode(index) for index in range(len(self))[key]]
        if isinstance(key, str):
            if (found := self._catalog.find(key)) is None:
                raise UnknownKeyError(
                    f"There is no episode {key!r}. `demoreel ls {self.path}` lists the ids."
                )
            return self._episode(found)
        index = operator.index(key)
        if not -len(self) <= index < len(self):
            raise IndexError(f"There is no episode {index}: the store has {len(self)}.")
        return self._episode(index % len(self))

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The number of steps in each episode."""
        return np.array(self._catalog.table["length"].to_numpy(), np.int64)

    def _episode(self, index: int) -> Episode:
        record, place = self._catalog.episode(index)
        reader = EpisodeReader(self.path, record.id, place, self._cache)
        return Episode(**msgspec.structs.asdict(record), spec=self.spec, _rows=reader)


def open_store(path: StorePath, version: int | None = None) -> Store:
    """Open a store at its latest version, or at an earlier one.

    Every episode that this process has finished recording is included.
    """
    root = resolve(path)
    pending.settle(root)
    catalog = read_catalog(root, version)
    if catalog.unreadable:
        warnings.warn(
            f"The log of {root} is damaged ({catalog.unreadable[0]}), so episodes may be left out. "
            f"`demoreel check {root}` names them.",
            stacklevel=2,
        )
    return Store(root, catalog)


def as_store(store: Store | StorePath) -> Store:
    return store if isinstance(store, Store) else open_store(store)
