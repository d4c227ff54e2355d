"""What a store holds at one version: a table with a row for each episode, dropped or not."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, chain, repeat
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from demoreel.dataset.format import earlier, tables
from demoreel.dataset.format.edits import with_all_captions
from demoreel.dataset.format.families import Families
from demoreel.schemas.commit import Commit, Edit, Shard
from demoreel.schemas.episode import Caption, EpisodeRecord
from demoreel.schemas.errors import UnknownKeyError, some_of
from demoreel.schemas.layers import Attachment, Layer, Recipe
from demoreel.schemas.places import Place
from demoreel.schemas.spec import Spec

Row = dict[str, Any]

_decode_place = msgspec.json.Decoder(Place).decode
_decode_layers = msgspec.json.Decoder(dict[str, Layer]).decode
_OWN_FIELDS = {"dropped": pa.bool_(), "shard": pa.string(), "place": pa.binary()}
# Both are JSON. "recipes" repeats part of "layers", and is the same for many episodes.
_OWN_FIELDS |= {"layers": pa.binary(), "recipes": pa.binary()}
_SCHEMA = pa.schema([*tables.EPISODE_FIELDS, *_OWN_FIELDS.items()])
_EDITABLE = [name for name in Edit.__struct_fields__ if name not in ("place", "uncaptioned")]
_MOST_CHUNKS = 256
_ID_LENGTH = 16
_PREFIX = re.compile(f"[0-9a-f]{{1,{_ID_LENGTH}}}")


class CatalogEntry(NamedTuple):
    record: EpisodeRecord
    place: Place
    layers: dict[str, Layer]


@dataclass(frozen=True)
class Catalog:
    """A store's episodes, as an Arrow table so that 100,000 open at once and fork cheaply."""

    version: int = 0
    spec: Spec | None = None
    table: pa.Table = field(default_factory=_SCHEMA.empty_table)
    # The shards that were once listed, but may no longer be in the table.
    former: frozenset[str] = frozenset()
    removed: frozenset[str] = frozenset()  # The shards that gc has taken.
    last_edited: int = 0  # The versions after this have only added episodes.
    unreadable: tuple[str, ...] = ()  # What is wrong with each log entry that was passed over.
    head: bytes = b""  # The first bytes of its last entry, if it came straight from the log.
    rereads: int = 0  # How often the log was found rewritten, as by a backup or a repair.

    @cached_property
    def families(self) -> Families:
        return Families(self.table)

    @cached_property
    def recipes(self) -> tuple[Recipe, ...]:
        """The latest recipe for each name under which some episode has a layer."""
        if self.table["recipes"].null_count == len(self.table):
            return ()
        texts = self.table["recipes"].unique().drop_null().to_pylist()
        found = (r for text in texts for r in msgspec.json.decode(text, type=list[Recipe]))
        latest = {recipe.name: recipe for recipe in sorted(found, key=lambda recipe: recipe.at)}
        return tuple(latest[name] for name in sorted(latest))

    def after(self, commits: Sequence[Commit]) -> Self:
        if not commits:
            return self
        added = [row for commit in commits for shard in commit.add for row in _rows(shard)]
        spec = self.spec or commits[0].spec
        grown = replace(self._with(added), version=commits[-1].version, spec=spec, head=b"")
        changing = [
            commit
            for commit in commits
            if commit.repack or commit.edits or commit.layers or commit.remove
        ]
        return grown._changed_by(changing) if changing else grown

    def with_edits(self, edits: Sequence[Edit]) -> Self:
        return self._patched({edit.id: _patch(edit) for edit in edits})

    def with_layers(self, attachments: Sequence[Attachment]) -> Self:
        rows = self.rows_of({attachment.id for attachment in attachments})
        layers = dict(zip(self.column("id", rows).to_pylist(), self.layers(rows), strict=True))
        for each in (each for each in attachments if each.id in layers):
            layers[each.id].pop(each.name, None)
            layers[each.id].update({each.name: each.layer} if each.layer else {})
        return self._patched({key: _layered(own) for key, own in layers.items()})

    def with_columns(self, **columns: Any) -> Self:
        table = self.table
        for name, column in columns.items():
            table = table.set_column(_SCHEMA.get_field_index(name), _SCHEMA.field(name), column)
        return replace(self, table=table)

    def showing(self, edits: Sequence[Edit]) -> Self:
        """Return a catalog with one row for each edit. An episode may appear several times."""
        ids = pa.array([edit.id for edit in edits], pa.string())
        table = self.table.take(pc.index_in(ids, self.table["id"].combine_chunks()))
        patches = pa.Table.from_pylist(list(map(_patch, edits)), _SCHEMA)
        return replace(self, table=table).with_columns(**{n: patches[n] for n in _EDITABLE})

    def find(self, episode_id: str) -> int | None:
        index = pc.index(self.table["id"], episode_id).as_py()
        return None if index < 0 else int(index)

    def full_id(self, given: str, column: str = "id") -> str:
        """Return the id that begins with `given`, or `given` itself if no id does."""
        prefix = given.strip().lower()
        if not _PREFIX.fullmatch(prefix):
            return given
        if len(prefix) == _ID_LENGTH:
            return prefix
        ids = self.table[column]
        found: list[str] = pc.unique(ids.filter(pc.starts_with(ids, prefix))).to_pylist()
        if found[1:]:
            raise UnknownKeyError(
                f"{len(found):,} ids begin with {prefix!r}: {some_of(found)}. Give more of the id."
            )
        if found and self._numbers_another(prefix, found[0]):
            raise UnknownKeyError(
                f"{prefix} could mean the episode {found[0]}, or the one that `demoreel ls` "
                f"numbers {prefix}. Give more of the id."
            )
        return found[0] if found else given

    def _numbers_another(self, text: str, episode_id: str) -> bool:
        rows = self.rows()
        is_number = text.isdigit() and str(int(text)) == text and int(text) < len(rows)
        return is_number and self.table["id"][rows[int(text)]].as_py() != episode_id

    def rows_of(self, ids: Collection[str]) -> NDArray[np.intp]:
        """Find the rows of these ids, in the table's order. An unknown id is skipped."""
        if len(ids) == 1:  # Comparing is several times as quick as hashing.
            found = pc.equal(self.table["id"], pa.scalar(*ids, pa.string()))
        else:
            found = pc.is_in(self.table["id"], pa.array(list(ids), pa.string()))
        return np.array(pc.indices_nonzero(found.combine_chunks()), np.intp)

    def rows(self, *, dropped: bool = False) -> NDArray[np.intp]:
        return np.flatnonzero(self.table["dropped"].to_numpy() == dropped)

    def has_shard(self, shard_id: str) -> bool:
        """Say whether any version so far has listed the shard."""
        return shard_id in self.former or pc.index(self.table["shard"], shard_id).as_py() >= 0

    def shards(self) -> set[str]:
        """Return every shard that any version so far has listed."""
        return {*self.former, *self.table["shard"].to_pylist()}

    def column(self, name: str, rows: NDArray[np.intp]) -> Any:
        """Return a column's values at `rows`, which must be in rising order."""
        column = self.table[name]
        if len(rows) == 1:  # `take` would first join all the chunks.
            return column.slice(rows[0], 1)
        return column if len(rows) == len(column) else column.take(rows)

    def episode(self, row: int) -> CatalogEntry:
        (facts,) = self.table.slice(row, 1).to_pylist()
        record, place = tables.from_row(facts, EpisodeRecord), _decode_place(facts["place"])
        return CatalogEntry(record, place, self._layers_in(facts["layers"]))

    def layers(self, rows: NDArray[np.intp]) -> list[dict[str, Layer]]:
        """Return each episode's layers, by name."""
        return list(map(self._layers_in, self.column("layers", rows).to_pylist()))

    def shards_of(self, rows: NDArray[np.intp]) -> set[str]:
        """Return the shards that hold these episodes and their layers."""
        return {
            *self.column("shard", rows).to_pylist(),
            *(p.shard for p in self.layer_places(rows)),
        }

    def place(self, row: int) -> Place:
        return _decode_place(self.table["place"][row].as_py())

    def places(self, rows: NDArray[np.intp]) -> list[Place]:
        return list(map(_decode_place, self.column("place", rows).to_pylist()))

    def states(self, rows: NDArray[np.intp]) -> list[Edit]:
        """Return each episode's editable facts, as an edit that would change nothing."""
        chosen = pa.table({name: self.column(name, rows) for name in _EDITABLE})
        return [tables.from_row(row, Edit) for row in chosen.to_pylist()]

    def total_bytes(self, rows: NDArray[np.intp]) -> int:
        """Return the size of the shards that hold these episodes."""
        shards, places = (self.column(name, rows).to_pylist() for name in ("shard", "place"))
        distinct = [*map(_decode_place, dict(zip(shards, places, strict=True)).values())]
        distinct += {place.shard: place for place in self.layer_places(rows)}.values()
        return sum(file.size for place in distinct for file in place.files.values())

    def to_checkpoint(self) -> bytes:
        shards = {
            name: " ".join(sorted(getattr(self, name))).encode() for name in ("former", "removed")
        }
        return tables.to_parquet(self.table, spec=msgspec.json.encode(self.spec), **shards)

    @classmethod
    def from_checkpoint(cls, version: int, data: bytes) -> Self:
        table = tables.from_parquet(data)
        saved = table.schema.metadata
        spec = msgspec.json.decode(saved[b"spec"], type=Spec)
        former, removed = (frozenset(saved[k].decode().split()) for k in (b"former", b"removed"))
        table = earlier.as_latest_catalog(table, _SCHEMA)
        return cls(version, spec, table, former, removed, last_edited=version)

    def _layers_in(self, text: bytes | None) -> dict[str, Layer]:
        layers = _decode_layers(text) if text else {}
        return {
            n: it for n, it in layers.items() if not (it.place and it.place.shard in self.removed)
        }

    def layer_places(self, rows: NDArray[np.intp]) -> Iterator[Place]:
        every = self.layers(rows) if self.recipes else ()
        return (layer.place for own in every for layer in own.values() if layer.place)

    def _with(self, rows: list[Row]) -> Self:
        if not rows:
            return self
        added = pa.Table.from_pylist(rows, _SCHEMA)
        return replace(self, table=pa.concat_tables([self.table, added]))

    def _changed_by(self, commits: list[Commit]) -> Self:
        repacked: dict[str, Row] = {}
        patches: dict[str, Row] = {}
        for commit in commits:
            for row in (row for shard in commit.repack for row in _rows(shard)):
                repacked[row["id"]] = row
                patches.setdefault(row["id"], {}).update(shard=row["shard"], place=row["place"])
            for record in commit.records:
                patches.setdefault(record.id, {}).update(tables.to_row(record))
            for edit in commit.edits:
                patch = patches.setdefault(edit.id, {})
                had = [] if edit.uncaptioned is None else self._captions(edit.id, patch)
                patch.update(_patch(with_all_captions(edit, had)))
        moved = self.rows_of([key for key, patch in patches.items() if "place" in patch])
        former = {shard.id for commit in commits for shard in commit.repack}
        former.update(self.column("shard", moved).to_pylist())
        # If the entry that added an episode is damaged, the entry that moved it has its whole
        # record.
        known = set(self.column("id", moved).to_pylist())
        whole = self._with([row for key, row in repacked.items() if key not in known])
        attachments = [each for commit in commits for each in commit.layers]
        former.update(layer_shards(attachments))
        patched = whole._patched(patches)
        return replace(
            patched.with_layers(attachments) if attachments else patched,
            former=_union(self.former, former),
            removed=_union(self.removed, {s for commit in commits for s in commit.remove}),
            last_edited=commits[-1].version,
        )

    def _captions(self, episode_id: str, patch: Row) -> list[Caption]:
        """Return an episode's captions, with the patch so far applied."""
        if "captions" not in patch and (row := self.find(episode_id)) is not None:
            patch = {"captions": self.table["captions"][row].as_py()}
        return msgspec.convert(patch.get("captions", ()), list[Caption])

    def _patched(self, patches: dict[str, Row]) -> Self:
        """Apply a patch to each episode's row. Only the columns that change are copied."""
        table, rows = self.table, self.rows_of(patches)
        ordered = [patches[key] for key in self.column("id", rows).to_pylist()]
        for name in set().union(*ordered):
            old, kind = self.column(name, rows), _SCHEMA.field(name)
            pairs = zip(ordered, old.to_pylist(), strict=True)
            new = pa.chunked_array([[patch.get(name, was) for patch, was in pairs]], kind.type)
            if not new.equals(old):
                patched = _with_values(table[name], rows, new)
                table = table.set_column(_SCHEMA.get_field_index(name), kind, patched)
        return replace(self, table=table)


def _with_values(column: Any, rows: NDArray[np.intp], values: Any) -> Any:
    if len(rows) == 1 and column.num_chunks < _MOST_CHUNKS:  # Slices copy nothing.
        parts = column.slice(0, rows[0]), values, column.slice(rows[0] + 1)
        chunks = [chunk for part in parts for chunk in part.chunks if len(chunk)]
        return pa.chunked_array(chunks, column.type)
    order = np.arange(len(column))
    order[rows] = len(column) + np.arange(len(rows))
    return pa.chunked_array([*column.chunks, *values.chunks]).take(order)


def _union(old: frozenset[str], new: set[str]) -> frozenset[str]:
    return old | new if new else old  # A large set is slow to copy.


def _patch(edit: Edit) -> Row:
    given = tables.to_row(edit)
    row = {name: given[name] for name in _EDITABLE if given[name] is not msgspec.UNSET}
    return row | _placed(edit.place) if edit.place else row


def _layered(layers: dict[str, Layer]) -> Row:
    if not layers:
        return {"layers": None, "recipes": None}
    layers = dict(sorted(layers.items()))
    recipes = [layer.recipe for layer in layers.values()]
    return {"layers": msgspec.json.encode(layers), "recipes": msgspec.json.encode(recipes)}


def layer_shards(attachments: Iterable[Attachment]) -> set[str]:
    return {each.layer.place.shard for each in attachments if each.layer and each.layer.place}


def _placed(place: Place) -> Row:
    return {"shard": place.shard, "place": msgspec.json.encode(place)}


def _rows(shard: Shard) -> Iterator[Row]:
    sizes = [record.recorded_length + 1 for record in shard.episodes]
    firsts = list(accumulate(sizes, initial=0))
    padding = list(accumulate((-size % shard.group for size in sizes[:-1]), initial=0))
    totals = chain(shard.total_rewards, repeat(None))
    for record, first, before, total in zip(shard.episodes, firsts, padding, totals, strict=False):
        place = Place(shard.id, first, firsts[-1], shard.files, (before, padding[-1]), total)
        yield tables.to_row(record) | _placed(place) | {"dropped": False}
