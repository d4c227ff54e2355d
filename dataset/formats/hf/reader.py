"""Reads our own `hf` export, with its ids, labels, tags, splits and captions."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from demoreel.dataset.cursor import rows_in_a_block
from demoreel.dataset.format import tables
from demoreel.dataset.format.families import on_side
from demoreel.dataset.format.journal import Ending, Row
from demoreel.dataset.formats.exporting.contents import MANIFEST
from demoreel.dataset.formats.exporting.manifest import VERSION
from demoreel.dataset.formats.importing.files.folder import SourceFolder, reading
from demoreel.dataset.formats.importing.files.images import picture
from demoreel.dataset.formats.importing.files.parquet import Table, numbers
from demoreel.dataset.formats.importing.files.text import JsonFile, typed
from demoreel.dataset.formats.importing.origins import side_named
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.frames import coder_for
from demoreel.dataset.frames.sheet import Sheet
from demoreel.dataset.storage.checksums import with_checksum
from demoreel.dataset.writing.source import SourceEpisode, episode_of
from demoreel.schemas.columns import ABSENT, STREAMS, Column
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError
from demoreel.schemas.layers import MODEL_LAYERS, Layer, Recipe
from demoreel.schemas.plain import to_plain
from demoreel.schemas.spec import Spec

FileRows = tuple[Path, range]  # Some rows of a file.


class _Split(msgspec.Struct):
    episodes: int


class _Manifest(msgspec.Struct):
    format: str
    splits: dict[str, _Split]
    images: list[str]
    spec: Spec
    files: dict[str, str] = {}  # SHA-256, by path.


def find(folder: SourceFolder) -> list[Path]:
    """Find each export, even an export whose manifest is missing."""
    found = {path.parent for path in folder.named(MANIFEST) if not _is_another_export(folder, path)}
    for path in folder.below(folder.root, ".parquet"):
        root = path.parent.parent
        is_listing = path.parent.name == "episodes" and root.is_relative_to(folder.root)
        if is_listing and folder.has(root / "data" / path.name):
            found.add(root)
    return sorted(found)


def _is_another_export(folder: SourceFolder, path: Path) -> bool:
    with suppress(InputError):
        manifest = JsonFile(folder, path).whole()
        return isinstance(manifest, dict) and manifest.get("format") != "hf"
    return False


def recordings(root: Path, request: ImportRequest) -> list[FoundEpisode]:
    export, folder = _Export(root, request), request.folder
    found = []
    for path in folder.below(root / "episodes", ".parquet"):
        with request.skipping(folder.label(path)):
            ids = export.table(path).read(["id"])["id"].to_pylist()
            found += [
                FoundEpisode.of(request.episode_label(root, name), partial(export.read, path, row))
                for row, name in enumerate(ids)
            ]
    if (total := sum(split.episodes for split in export.manifest.splits.values())) > len(found):
        missing = f"{total - len(found):,} of its {total:,} episodes are missing from episodes/"
        request.skip(folder.label(root), missing)
    return found


class _Export:
    def __init__(self, root: Path, request: ImportRequest) -> None:
        file = request.json(root / MANIFEST)
        given = typed(file.whole(), dict[str, Any], file.name)
        if typed(given.get("version"), int, file.name) > VERSION:
            raise InputError("a newer demoreel exported it. Upgrade demoreel")
        self.manifest, self._request = typed(given, _Manifest, file.name, strict=True), request
        self._unchecked = {root / name: digest for name, digest in self.manifest.files.items()}
        self.table = lru_cache(maxsize=3)(self._checked)
        self._spec = self.manifest.spec.bare
        if self._spec.frames.lossy_columns and self._spec.frames.name != "jpeg":
            self._spec = self._spec.with_codecs(frames="lossless")
            if request.writer.frames is None:
                request.note(
                    f"Its store kept {self.manifest.spec.frames.name}. A new one is lossless, so "
                    "that no more is lost."
                )
        # Find rows by id. Using first_row would pair the wrong rows if a file were missing.
        self._parts: dict[str, list[FileRows]] = {}
        for path in request.folder.below(root / "data", ".parquet"):
            with request.skipping(request.folder.label(path)):
                for episode_id, rows in self.table(path).runs("episode_id").items():
                    self._parts.setdefault(episode_id, []).append((path, rows))

    @contextmanager
    def read(self, path: Path, index: int) -> Iterator[SourceEpisode]:
        spec, own = self._spec, [(path, range(index, index + 1))]
        record, notes = self._record(self.table(path), index)
        if self.manifest.splits.keys() - {"train"}:
            side = side_named(path.stem)
            record = msgspec.structs.replace(record, tags=on_side(record.tags, side))
        parts = self._parts.get(record.id, [])
        steps = [row["step"] for row in self._rows(parts, [Column("step", "int64")], ())]
        if len(steps) != record.length or steps != list(range(len(steps))):
            raise InputError(f"data/ has {len(steps):,} of its {record.length:,} steps in order")
        copied = self._copied()
        encoded = tuple(column.name for column in copied)
        ending = Ending(record.end_reason, record.success, record.error)

        def observed(columns: Sequence[Column]) -> Iterator[dict[str, Any]]:
            yield from self._rows(parts, columns, copied)
            if not record.lacks_final_observation:
                yield from self._rows(own, columns, copied, "final_")

        def layer_rows(column: Column) -> Iterator[NDArray[Any]]:
            rows = observed([column]) if column.per_observation else self._rows(parts, [column], ())
            while block := [
                row[column.name] for row in islice(rows, rows_in_a_block(column.nbytes))
            ]:
                yield np.array(block, column.dtype)

        seen = (
            _without_absent(spec, spec.observed, row)
            for row in observed(self._written(parts, spec.observed))
        )
        episode = episode_of(spec, record, seen, self._steps(parts, record), notes, ending, encoded)
        span, recipes = (0, record.length), self.manifest.spec.layers
        recipes = tuple(r for r in recipes if record.lacks_actions or r.name not in MODEL_LAYERS)
        columns = [(r, r.column) for r in recipes if r.column and self._written(parts, [r.column])]
        added = [(Layer(recipe, span), layer_rows(column)) for recipe, column in columns]
        facts = [(Layer(r, span, value), ()) for r, value in self._facts(self.table(path), index)]
        yield replace(episode, layers=[*added, *facts])

    def _written(self, parts: Sequence[FileRows], columns: Iterable[Column]) -> list[Column]:
        """Keep the columns that the export has. An export leaves out columns with no values."""
        names = self.table(parts[0][0]).schema.names if parts else ()
        return [c for c in dict.fromkeys(columns) if c.name in names or c.role == "observation"]

    def _facts(self, table: Table, row: int) -> Iterator[tuple[Recipe, Any]]:
        """Yield the facts that `annotate` had added to an episode."""
        for recipe in self.manifest.spec.layers:
            if not recipe.type and recipe.name in table.schema.names:
                cells = table.read([recipe.name], range(row, row + 1))[recipe.name]
                if (value := cells[0].as_py()) is not None:
                    with reading(recipe.name):
                        is_json = pa.types.is_large_string(cells.type)
                        yield recipe, msgspec.json.decode(value) if is_json else to_plain(value)

    def _checked(self, path: Path) -> Table:
        """Open a table and verify its SHA-256, since Parquet's own checksums skip its headers."""
        table = Table(self._request.folder, path)
        if expected := self._unchecked.get(path):
            with self._request.folder.open(path) as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != expected:
                    raise InputError(
                        f"{table.name} has changed since it was exported. Copy it again, or if "
                        f"that was meant, take its checksum out of {MANIFEST}"
                    )
            del self._unchecked[path]
        return table

    def _record(self, table: Table, row: int) -> tuple[EpisodeRecord, list[str]]:
        names = [name for name in EpisodeRecord.__struct_fields__ if name in table.schema.names]
        with reading(table.name):
            (facts,) = table.read(names, range(row, row + 1)).to_pylist()
            record = tables.from_row(facts, EpisodeRecord)
        if not (record.offset or record.trimmed_end):
            return record, []
        alone = msgspec.structs.replace(
            record,
            offset=0,
            trimmed_end=0,
            withheld_steps=0,
            relabelled={k: _over_all(v, record.length) for k, v in record.relabelled.items()},
            imported_from=record.imported_from or "hf",
            lacks_final_observation=record.observation_count == record.length,
        )
        return alone, ["it was trimmed, and the export lacks the hidden steps, so it cannot replay"]

    def _copied(self) -> list[Column]:
        """List the JPEG columns that the store can copy. Encoding them again would lose more."""
        spec, writer = self._spec, self._request.writer
        # Fail before a store is created.
        _require_frames(spec, spec.with_codecs(frames=writer.frames))
        _require_frames(spec, target := writer.spec_of_store(spec))
        return [
            column
            for column, codec in spec.framed.items()
            if codec.name == "jpeg" and column in target.framed
            if codec.encodes_as(target.framed[column])
        ]

    def _steps(self, parts: Sequence[FileRows], record: EpisodeRecord) -> Iterator[Row]:
        spec = self._spec
        actions = [column for stream in STREAMS for column in spec.actions_of(stream)]
        stepped = (c for c in spec.stepped if not (record.lacks_actions and c.role == "submitted"))
        columns = self._written(parts, [*stepped, *actions])
        return (_without_absent(spec, columns, row) for row in self._rows(parts, columns, ()))

    def _rows(
        self,
        parts: Sequence[FileRows],
        columns: Sequence[Column],
        copied: Sequence[Column],
        prefix: str = "",
    ) -> Iterator[dict[str, Any]]:
        names = [column.name for column in columns]
        for path, rows in parts:
            for batch in self.table(path).batches([prefix + name for name in names], rows):
                values = [
                    self._values(column, array, column in copied)
                    for column, array in zip(columns, batch.columns, strict=True)
                ]
                yield from (dict(zip(names, row, strict=True)) for row in zip(*values, strict=True))

    def _values(self, column: Column, array: Any, is_copied: bool) -> Any:
        if column.name in self.manifest.images:
            files = (cell["bytes"] for cell in array.to_pylist())
            return (self._frame(column, file, is_copied) for file in files)
        if column.is_numeric:
            return numbers(array, column.shape, column.name)
        texts = typed(array.to_pylist(), list[str | None], column.name)
        for text in filter(None, texts if column.type == "json" else ()):
            with reading(column.name):
                msgspec.json.decode(text)
        return texts

    def _frame(self, column: Column, file: bytes, is_copied: bool) -> Any:
        frame, codec = np.empty(column.shape, np.uint8), self._spec.frames.for_column(column.name)
        with reading(f"An image of {column.name}"):
            if codec.name == "jpeg":  # Use the store's own decoder, so that no value differs.
                coder_for(codec, column.shape).decode(file, 0, frame)
            elif frame.ndim > 2:
                Sheet(column.shape).fill(frame, picture(file, column.name))
            else:
                frame[...] = picture(file, column.name).reshape(column.shape)
        return with_checksum(file) if is_copied else frame


def _over_all(stamp: Any, length: int) -> Any:
    """Make a relabelling's record cover the whole episode, whose hidden steps are now gone."""
    return stamp | {"steps": [0, length]} if isinstance(stamp, dict) else stamp


def _require_frames(exported: Spec, target: Spec) -> None:
    if lacking := set(exported.frames.omitted_columns) - set(target.frames.omitted_columns):
        raise InputError(f"it has no {min(lacking)}, so its store must have --frames none")


def _without_absent(spec: Spec, columns: Sequence[Column], row: dict[str, Any]) -> Row:
    """Turn the markers of absent values, -1 and NaN, back into None.

    A control may really be -1, so controls count as absent only where their discrete action is.
    """
    for column in (column for column in columns if column.role in ("actions", "note", "outcome")):
        value = row.get(column.name)
        if value is None or (
            column.is_numeric
            and np.any(value == -1 if column.dtype.kind == "i" else value != value)
        ):
            row[column.name] = None
            if column.stream:
                row[spec.controls_of(column.stream)[column.part].name] = None
    return row | dict.fromkeys(
        typed(msgspec.json.decode(row.get(ABSENT.name) or "[]"), list[str], ABSENT.name)
    )
