"""Attaches layers to episodes. Each is journalled as it comes, and many are committed together."""

import keyword
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from io import FileIO
from pathlib import Path
from typing import Any

import msgspec
from numpy.typing import NDArray

from demoreel.dataset.cursor import rows_in_a_block
from demoreel.dataset.filters import fact_names
from demoreel.dataset.format import layers
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.layers import Block, layer_of
from demoreel.dataset.format.log import Log, proposal
from demoreel.dataset.format.payloads import Payloads, framed
from demoreel.dataset.format.root import read_catalog
from demoreel.dataset.storage import Root, disk, locks, storage_of
from demoreel.dataset.store import reader_of
from demoreel.dataset.writing.drafts import drafting
from demoreel.schemas.columns import Column
from demoreel.schemas.commit import Commit, Operation, Shard
from demoreel.schemas.episode import Episode
from demoreel.schemas.layers import Attachment, Layer
from demoreel.schemas.spec import Spec

_SUFFIX = ".layers"
_MOST_EPISODES, _MOST_BYTES = 50_000, 2**30  # In one commit.

# The loader and exports have these as keys of their own, and filters as other names of facts.
_TAKEN = (
    *("mask", "step", "first", "episode_index", "store_index", "episode_id", "first_row", "split"),
    *("steps", "ended", "dropped", "shard", "place", "recipes"),
    *("index", "frame_index", "task_index"),
    *("true", "false", "null", "none", "inf", "infinity"),
)

Rows = Iterable[NDArray[Any]]  # A layer's, in blocks. A fact has none.


# The tags are stored in journals, so they must not change.
class _RunHeader(msgspec.Struct, tag="_Header"):
    operation: Operation
    summary: str
    since: int | None


class _LayerRows(msgspec.Struct, tag="_Rows"):
    block: Block


class _LayerEnd(msgspec.Struct, tag="_Done"):
    """Follows an episode's rows, which begin at the offset `start`."""

    attachment: Attachment
    start: int


_decode = msgspec.msgpack.Decoder(_RunHeader | _LayerRows | _LayerEnd).decode


class LayerWriter:
    """Journals layers, and commits them. Once `add` returns, a kill cannot lose that layer."""

    def __init__(
        self, root: Root, operation: Operation, summary: str, since: int | None = None
    ) -> None:
        self._root, self._header = root, _RunHeader(operation, summary, since)
        self._file: FileIO | None = None
        self._held, self._count = ExitStack(), 0

    @property
    def is_full(self) -> bool:
        return self._count >= _MOST_EPISODES or bool(
            self._file and self._file.tell() >= _MOST_BYTES
        )

    def add(self, episode_id: str, layer: Layer, rows: Rows = ()) -> None:
        with disk.writing(self._root):
            file, column = self._file or self._open(), layer.recipe.column
            start = file.tell()
            for block in rows:
                assert column
                _write(file, _LayerRows(layers.encoded(column, block)))
            _write(file, _LayerEnd(Attachment(episode_id, layer.recipe.name, layer), start))
        self._count += 1

    def commit(self) -> Commit | None:
        """Commit what has been added. More can be added afterwards."""
        file, self._file, self._count = self._file, None, 0
        with self._held:
            return _commit(self._root, Path(file.name)) if file else None

    def _open(self) -> FileIO:
        folder, lock = locks.new_writer(self._root)
        self._held.callback(locks.remove_if_empty, folder)
        self._held.callback(lock.release)
        self._file = self._held.enter_context(FileIO(folder / f"{disk.new_id()}{_SUFFIX}", "xb"))
        _write(self._file, self._header)
        return self._file


def recover_layers(root: Root, writer: Path) -> None:
    """Commit the layers that a dead writer journalled. The caller must hold its lock."""
    for name in sorted(disk.visible_names(writer)):
        if name.endswith(_SUFFIX):
            _commit(root, writer / name)


def is_taken(name: str, spec: Spec) -> bool:
    """Whether a name already means something in a store, and so cannot be a layer's."""
    own = (*spec.columns, *spec.disabled, *spec.frames.omitted_columns, *fact_names(spec))
    is_reserved = (
        name.lower() in _TAKEN or keyword.iskeyword(name.lower()) or hasattr(Episode, name)
    )
    return is_reserved or name in own or name.startswith(("_", "mask_", "final_"))


def in_blocks(column: Column, rows: NDArray[Any]) -> Rows:
    most = rows_in_a_block(column.nbytes)
    return (rows[start : start + most] for start in range(0, len(rows), most))


def stored_rows(episode: Episode, layer: Layer, steps: tuple[int, int]) -> Iterator[NDArray[Any]]:
    """Yield a layer's rows in blocks, for a range of steps that is counted as recorded."""
    if column := layer.recipe.column:
        reader, most = reader_of(episode.untrimmed).of_layer(layer), rows_in_a_block(column.nbytes)
        stop = steps[1] + column.per_observation
        for start in range(steps[0], stop, most):
            yield reader.read(column, start, min(start + most, stop))


def next_time(spec: Spec) -> float:
    """Return a time for a new recipe that is later than all others, even if clocks differ."""
    return max(time.time(), max((recipe.at for recipe in spec.layers), default=0) + 0.001)


def is_news(layer: Layer, had: Layer | None) -> bool:
    """Return whether a layer should replace the layer that an episode has."""
    if had is None or had.recipe.at != layer.recipe.at:
        return had is None or had.recipe.at < layer.recipe.at
    return not had.covers(*layer.steps)


def write_layers(
    root: Root, folder: Path, column: Column, parts: list[tuple[Attachment, Iterable[Block]]]
) -> list[Attachment]:
    """Write one column's layers as a shard, and return attachments that are ready to commit."""
    files = layers.write_layer_shard(folder, column, parts)
    shard = storage_of(root).publish(Shard(id=folder.name, episodes=(), files=files))
    return layers.placed([attachment for attachment, _ in parts], shard.id, shard.files)


def _write(file: FileIO, payload: msgspec.Struct) -> None:
    disk.write_all(file, framed(msgspec.msgpack.encode(payload)))


def _commit(root: Root, path: Path) -> Commit | None:
    payloads, header, commit = Payloads(path), None, None
    by_column: dict[Column | None, list[tuple[Attachment, Iterable[Block]]]] = defaultdict(list)
    for found in map(_decode, payloads):
        if isinstance(found, _RunHeader):
            header = found
        elif isinstance(found, _LayerEnd):
            blocks = _blocks(path, found.start, payloads.offset)
            by_column[layer_of(found.attachment).recipe.column].append((found.attachment, blocks))
    if header and by_column:
        catalog = read_catalog(root)
        with drafting(root, catalog) as new_folder:
            made = [attachment for attachment, _ in by_column.pop(None, [])]
            for column, parts in by_column.items():
                assert column
                made += write_layers(root, new_folder(), column, parts)
            _, commit = Log(root).transact(catalog, lambda latest: _plan(header, made, latest))
    path.unlink()
    return commit


def _blocks(path: Path, start: int, stop: int) -> Iterator[Block]:
    for found in map(_decode, Payloads(path, start, stop)):
        if isinstance(found, _LayerRows):
            yield found.block


def _plan(header: _RunHeader, made: list[Attachment], latest: Catalog) -> Commit | None:
    if new := tuple(news_among(made, latest)):
        return proposal(header.operation, header.summary, layers=new, since=header.since)
    return None


def news_among(attachments: list[Attachment], latest: Catalog) -> Iterator[Attachment]:
    """Yield the attachments whose episodes exist, have those steps, and have no newer layer."""
    rows = latest.rows_of({attachment.id for attachment in attachments})
    sizes = sum(latest.column(n, rows).to_numpy() for n in ("offset", "length", "trimmed_end"))
    ids = latest.column("id", rows).to_pylist()
    had = dict(zip(ids, zip(latest.layers(rows), sizes, strict=True), strict=True))  # type: ignore[arg-type]
    for attachment in (each for each in attachments if each.id in had):
        layer, (own, steps) = layer_of(attachment), had[attachment.id]
        if layer.steps[1] <= steps and is_news(layer, own.get(attachment.name)):
            yield attachment
