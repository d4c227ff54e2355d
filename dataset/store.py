"""A store, opened for reading."""

import copy
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import Any, Self, SupportsIndex, cast, overload

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from demoreel.dataset.filters import fact_names, is_json, matching
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.edits import state_of
from demoreel.dataset.format.log import Log, first_version_in, how_to_mend
from demoreel.dataset.format.root import StorePath, locate, read_catalog
from demoreel.dataset.format.shard_reader import Cache, EpisodeReader
from demoreel.dataset.storage import Root, pending
from demoreel.dataset.versions import followed, read_version
from demoreel.schemas.columns import Column
from demoreel.schemas.commit import Edit
from demoreel.schemas.episode import Episode, notebooks
from demoreel.schemas.errors import DamageError, InputError, UnknownKeyError, choices
from demoreel.schemas.layers import MODEL_LAYERS, Layer
from demoreel.schemas.plain import from_json


class Store:
    """The episodes of a store at one version, in the order in which they were committed.

    `demoreel.open` returns a `Store`, and later commits do not change it. Index it by position, by
    slice or by episode id. The start of an id is enough, if no other id starts the same way.
    `where`, `select` and `split` return views of some of the episodes, and you can use a view
    wherever you can use a store.

    Attributes:
        path: The store's folder or URL.
        version: The version that was opened.
        spec: The store's spaces and codecs.
    """

    def __init__(self, path: Root, catalog: Catalog, rows: NDArray[np.intp] | None = None) -> None:
        assert catalog.spec
        self.path = path
        self.version = catalog.version
        self.spec = catalog.spec.with_layers(catalog.recipes)
        self._catalog = catalog
        self._rows = catalog.rows() if rows is None else rows  # The catalog's rows, in order.
        self._why_empty = (
            "has only dropped episodes. `demoreel log` shows the versions that can be restored"
            if len(catalog.table)
            else "has no episodes yet. Collect some first"
        )
        self._cache = Cache()

    def __repr__(self) -> str:
        return f"<Store {self.path}: {len(self)} episodes at version {self.version}>"

    def _repr_html_(self) -> str:
        return str(notebooks().store_html(self))

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Episode]:
        return map(self._episode, range(len(self)))

    def __contains__(self, episode: object) -> bool:
        key = episode.id if isinstance(episode, Episode) else episode
        with suppress(UnknownKeyError):  # Several ids have this prefix.
            return isinstance(key, str) and self._find(self._catalog.full_id(key)) is not None
        return False

    @overload
    def __getitem__(self, key: SupportsIndex | str) -> Episode: ...
    @overload
    def __getitem__(self, key: slice) -> list[Episode]: ...
    def __getitem__(self, key: SupportsIndex | str | slice) -> Episode | list[Episode]:
        if isinstance(key, slice):
            return [self._episode(index) for index in range(len(self))[key]]
        return self._episode(self._position(key, self._find))

    @property
    def ids(self) -> list[str]:
        """The id of each episode."""
        return self._values("id")

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The number of steps in each episode."""
        return np.array(self._fact("length").to_numpy(), np.int64)

    @property
    def left_out(self) -> list[str]:
        """A message for each log entry that cannot be read. Its episodes and edits are missing."""
        return [f"The log is damaged ({why})." for why in self._catalog.unreadable]

    def facts(self, name: str) -> list[Any]:
        """Return a list with one fact's value for each episode.

        Args:
            name: The fact's name, such as "task", "total_reward" or a fact that `annotate` has
                added.

        Example:
            print(demoreel.open("data/wood").facts("seed"))
        """
        if name not in (known := fact_names(self.spec)):
            raise UnknownKeyError(f"There is no fact {name!r}. {choices(name, known)}")
        values = self._values(name)
        return [from_json(text or "null") for text in values] if is_json(name) else values

    def to_pandas(self) -> Any:
        """Return a DataFrame with a row for each episode, by id, and a column for each fact."""
        return notebooks().store_table(self)

    def select(
        self, which: Callable[[Episode], object] | Iterable[SupportsIndex | str | Episode]
    ) -> Self:
        """Return a view of some episodes. They keep the order that they have in the store.

        Args:
            which: A list of positions, ids or episodes, or a function that returns true for each
                episode to keep.

        Example:
            store = demoreel.open("data/wood")
            first_two = store.select([0, 1])
            rewarded = store.select(lambda episode: episode["rewards"].any())
        """
        chosen = np.zeros(len(self), bool)
        if callable(which):
            chosen[:] = [bool(which(episode)) for episode in self]
            return self._view(chosen, f"select({getattr(which, '__name__', 'the function')})")
        positions = {key: at for at, key in enumerate(self.ids)}
        for key in which if isinstance(which, Iterable) and not isinstance(which, str) else [which]:
            if isinstance(key, bool | np.bool_):
                raise InputError("select takes positions, not a mask. Use numpy.flatnonzero.")
            wanted = key.id if isinstance(key, Episode) else key
            chosen[self._position(wanted, positions.get)] = True
        return self._view(chosen, "select, given an empty list,")

    def where(self, filter: str) -> Self:
        """Return a view of the episodes whose facts pass a filter.

        Args:
            filter: A condition on facts, such as "success and length < 500" or "'good' in tags".
                docs/curating.md describes the language.

        Example:
            quick = demoreel.open("data/wood").where("success and length < 500")
        """

        def fact(name: str) -> Any:
            if name not in (known := fact_names(self.spec)):
                hint = " It is a column, not a fact." if name in self.spec.columns else ""
                raise InputError(f"There is no fact {name!r}.{hint} {choices(name, known)}")
            return (self._with_sides() if name == "tags" else self)._fact(name)

        return self._view(
            matching(filter, fact, self._catalog.full_id), f"the filter {filter[:200]!r}"
        )

    def split(self, validation: float | None = None, seed: int = 0) -> tuple[Self, Self]:
        """Return two views: the training episodes and the validation episodes.

        An episode stays in its split when you add more episodes. Episodes that share an env and a
        seed, or that descend from one episode, are in the same split. An episode that is tagged
        "validation" or "test" is never in the training split.

        Args:
            validation: The share of the episodes to put in validation, roughly. By default, the
                tags from `Curator.split` decide. If there are no such tags, the default is 0.1.
            seed: The seed of the random choice. Another seed gives another split.

        Example:
            training, validation = demoreel.open("data/wood").split(0.25)
        """
        if not (validation is None or (isinstance(validation, Real) and 0 <= validation <= 1)):
            raise InputError(f"validation is a share, from 0 to 1, not {validation!r}.")
        share = 0.1 if validation is None and not self._is_split() else validation
        sides, name = self._sides(share, seed), "its split" if share is None else f"split({share})"
        return (
            self._view(sides == "train", f"the training side of {name}"),
            self._view(sides == "validation", f"the validation side of {name}"),
        )

    def _is_split(self) -> bool:
        return self._catalog.families.is_split

    def _sides(self, share: float | None = None, seed: int = 0) -> NDArray[Any]:
        """Return each episode's side of the split, from a share to hold out or else from tags."""
        families = self._catalog.families
        sides = (families.sides if share is None else families.by_share(share, seed))[self._rows]
        return np.where(sides.astype(bool), sides, "train")

    def _with_sides(self) -> Self:
        """Tag each episode with its family's side, so that a partial copy keeps the split."""
        return self._over(self._catalog.with_columns(tags=self._catalog.families.tags))

    def _over(self, catalog: Catalog, rows: NDArray[np.intp] | None = None) -> Self:
        """Return the same kind of view over another catalog, by default with the same rows."""
        view = copy.copy(self)
        view._catalog, view._rows = catalog, self._rows if rows is None else rows
        return view

    def _view(self, chosen: NDArray[np.bool_], filter_name: str) -> Self:
        view = copy.copy(self)
        view._rows = self._rows[chosen]
        if len(self):
            view._why_empty = f"had {len(self):,} episodes, but {filter_name} kept none. Loosen it"
        return view

    def _fact(self, name: str) -> Any:
        """Return a fact or another of the catalog's columns for these episodes, as Arrow."""
        if name == "total_reward":
            return pa.array(self._total_rewards(), pa.float64())
        if name == "layers":
            return pa.array(list(map(sorted, self._covering_layers())), pa.list_(pa.string()))
        if name in self._catalog.table.column_names:
            return self._catalog.column(name, self._rows)
        layers = (own.get(name) for own in self._catalog.layers(self._rows))
        texts = [layer and msgspec.json.encode(layer.value).decode() for layer in layers]
        return pa.array(texts, pa.string())

    def _values(self, name: str) -> list[Any]:
        return self._fact(name).to_pylist()  # type: ignore[no-any-return]

    def _total_rewards(self) -> list[float | None]:
        """Return each total. The log has most, but trimmed and format 1 episodes must be read."""
        is_whole = self._fact("offset").to_numpy() + self._fact("trimmed_end").to_numpy() == 0
        totals = (place.total_reward for place in self._catalog.places(self._rows))
        return [
            total if total is not None and is_whole[at] else self[at].total_reward
            for at, total in enumerate(totals)
        ]

    def _covering_layers(self) -> Iterator[dict[str, Layer]]:
        """Yield each episode's added facts, and the added columns that cover its shown steps."""
        starts, columns = self._fact("offset").to_numpy(), self.spec.columns
        for own, start, stop in zip(
            self._catalog.layers(self._rows), starts, starts + self.lengths, strict=True
        ):
            yield {
                name: layer
                for name, layer in own.items()
                if layer.recipe.column == columns.get(name)
                and (not layer.place or layer.covers(start, stop))
            }

    def _lacking(self, name: str) -> list[str]:
        """List the ids of episodes that lack a layer. Model labels are only for plain video."""
        column = self.spec.columns.get(name)
        is_for_video = name in MODEL_LAYERS and not (column and column.is_frame)
        needs = self._values("lacks_actions") if is_for_video else [True] * len(self)
        each = zip(self.ids, self._covering_layers(), needs, strict=True)
        return [key for key, own, is_needed in each if is_needed and name not in own]

    def _states(self) -> list[Edit]:
        return self._catalog.states(self._rows)

    def _rates(self) -> NDArray[np.float64]:
        """Return each episode's steps a second, or NaN where that is unknown."""
        return np.array(self._fact("fps").to_numpy(), float)

    def _followed(self) -> Self:
        """Return a view that reads from where the episodes are now, if gc took their shards."""
        log = Log(self.path)
        if not (self._cache.latest or log.has(self.version + 1)):
            return self
        latest = self._cache.latest_of(self.path)
        moved = followed(log, latest, self._catalog, self._rows, strict=False)
        return self if moved is self._catalog else self._over(moved)

    def _with_dropped(self) -> "Store":
        return Store(self.path, self._catalog, np.arange(len(self._catalog.table)))

    def _find(self, episode_id: str) -> int | None:
        row = self._catalog.find(episode_id)
        at = len(self) if row is None else int(self._rows.searchsorted(row))
        return at if at < len(self) and self._rows[at] == row else None

    def _position(self, key: SupportsIndex | str, find: Callable[[str], int | None]) -> int:
        if isinstance(key, str):
            if (found := find(key := self._catalog.full_id(key))) is None:
                raise UnknownKeyError(self._why_lacking(key))
            return found
        index = operator.index(key)
        if not -len(self) <= index < len(self):
            raise IndexError(f"There is no episode {index}: the store has {len(self)}.")
        return index % len(self)

    def _why_lacking(self, episode_id: str) -> str:
        row = self._catalog.find(episode_id)
        if row is not None and self._catalog.table["dropped"][row].as_py():
            return (
                f"Episode {episode_id} has been dropped. "
                f"`demoreel drop {self.path} {episode_id} --undo` brings it back."
            )
        return f"There is no episode {episode_id!r}. `demoreel ls {self.path}` lists the ids."

    def _episode(self, index: int, cache: Cache | None = None) -> Episode:
        record, place, layers = self._catalog.episode(int(self._rows[index]))
        where = (self.path, record, place, record.offset, self.spec.frames)
        return Episode._of(record, self.spec, EpisodeReader(*where, cache or self._cache), layers)

    def _require_sound(self) -> Self:
        """Refuse a damaged log, because episodes could be missing or dropped episodes back."""
        if unreadable := self._catalog.unreadable:
            before = first_version_in(unreadable) - 1
            earlier = f" Versions up to {before} still open." if before > 1 else ""
            raise DamageError(
                f"The log of {self.path} is damaged ({unreadable[0]}), so episodes or edits would "
                f"be left out. {how_to_mend(self.path)}{earlier}"
            )
        return self


def open_store(store: StorePath, version: int | None = None) -> Store:
    """Open a store for reading.

    The result includes every episode that this process has finished recording. If the log of the
    version is damaged, this raises DamageError, and `repair` mends the log.

    Args:
        store: The store's folder, an s3:// URL, or hf://datasets/USER/NAME.
        version: An earlier version to open, from those that `history` lists. The default is the
            latest.

    Example:
        store = demoreel.open("data/wood")
        print(len(store), store[0]["obs_rgb"].shape)
    """
    return open_despite_damage(store, version)._require_sound()


open = open_store  # This is `demoreel.open`.


def open_despite_damage(store: StorePath, version: int | None = None) -> Store:
    """Open a store to show or mend it, but not to use its data. `left_out` names the damage."""
    root = locate(store)
    pending.settle(root)
    return Store(root, read_catalog(root) if version is None else read_version(root, version))


Source = Store | StorePath | Episode | Sequence[Episode]


def as_store(source: Source) -> Store:
    """Turn a path, a store or some episodes, such as `store[:5]`, into a `Store`."""
    if isinstance(source, Store):
        return source._require_sound()._followed()
    episodes = source if isinstance(source, list | tuple) else [source]
    if not (episodes and all(isinstance(episode, Episode) for episode in episodes)):
        return open_store(cast(StorePath, source))
    first, *others = views_of(episodes)
    if others:
        raise InputError(
            f"The episodes are from {first.path} and {others[0].path}. Give one store's at a time."
        )
    return first


def views_of(episodes: Iterable[Any]) -> list[Store]:
    """Return a view for each store that the episodes come from. It ignores later edits."""
    by_root: dict[Root, list[Episode]] = {}
    for episode in episodes:
        by_root.setdefault(reader_of(episode).root, []).append(episode)
    return [_view_of(open_despite_damage(root), own) for root, own in by_root.items()]


def _view_of(latest: Store, episodes: list[Episode]) -> Store:
    catalog = latest._catalog
    rows = catalog.rows_of([episode.id for episode in episodes])
    labels = {state.id: state.relabelled for state in catalog.states(rows)}
    edits = []
    for episode in episodes:
        place = reader_of(episode).place
        has_moved = place.shard in catalog.removed and labels.get(episode.id) == episode.relabelled
        edit = state_of(episode)
        edits.append(edit if has_moved else msgspec.structs.replace(edit, place=place))
    # The episodes were given, so damage to the log does not matter.
    shown = replace(catalog.with_edits(edits), unreadable=())
    return Store(latest.path, shown)._with_dropped().select(episodes)


def reader_of(episode: Episode, column: Column | None = None) -> EpisodeReader:
    """Return the reader of the episode's own shard, or of the shard that holds a column."""
    rows = episode._rows_for(column) if column else episode._rows
    assert isinstance(rows, EpisodeReader)
    return rows
