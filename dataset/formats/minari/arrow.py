"""Reads Minari's Arrow and Parquet storages, which have a folder and a table for each episode.

The table has a row for each observation, so the other columns end in a row of padding.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from demoreel.dataset.formats.importing.files.folder import SourceFolder, cut_short, reading
from demoreel.dataset.formats.importing.files.parquet import Table, numbers
from demoreel.dataset.formats.importing.files.text import JsonFile, number, typed
from demoreel.dataset.formats.minari.stored import Keys, StoredEpisode, Values
from demoreel.schemas.errors import InputError

_MAGIC = b"ARROW1"
_BLOCK_ROWS = 64


def indices(folder: SourceFolder, data: Path) -> list[int]:
    parents = {path.parent for path in folder.below(data, ".arrow", ".parquet", ".json")}
    return sorted(int(p.name) for p in parents if p.parent == data and p.name.isdecimal())


@contextmanager
def episode(folder: SourceFolder, data: Path, index: int, kind: str) -> Iterator[StoredEpisode]:
    own = data / str(index)
    facts = JsonFile(folder, own / "metadata.json")
    attributes = typed(facts.whole(), dict[str, Any], facts.name)
    table = (_parquet if kind == "parquet" else _arrow)(folder, own / f"part-0.{kind}")
    steps = number(attributes.get("total_steps"), int)
    steps = len(table) - 1 if steps is None else steps
    has_infos = "infos" in table.schema.names
    infos = dict(_infos(table["infos"].combine_chunks(), ())) if has_infos else {}
    yield StoredEpisode(attributes, partial(_values_at, table, steps), infos)


def _parquet(folder: SourceFolder, path: Path) -> pa.Table:
    table = Table(folder, path)
    return table.read(table.schema.names)


def _arrow(folder: SourceFolder, path: Path) -> pa.Table:
    with folder.open(path) as file, reading(name := folder.label(path)):
        if not (data := file.read()).endswith(_MAGIC) and _MAGIC.startswith(data[:6]):
            raise cut_short(name)
        table = pa.ipc.open_file(pa.py_buffer(data)).read_all()
        table.validate(full=True)  # Arrow trusts the offsets in a file.
        return table


def _values_at(table: pa.Table, steps: int, path: Keys) -> Values:
    try:
        array = table[path[0]]
        for key in path[1:]:
            array = array.flatten()[[field.name for field in array.type].index(str(key))]
    except (LookupError, TypeError, ValueError):
        raise InputError(f"it lacks {'/'.join(map(str, path))}") from None
    return _values(array if path[0] == "observations" else array[:steps], None)


def _infos(array: pa.StructArray, path: Keys) -> Iterator[tuple[Keys, Values]]:
    for field, part in zip(array.type, array.flatten(), strict=True):
        if pa.types.is_struct(field.type):
            yield from _infos(part, (*path, field.name))
        else:
            yield (*path, field.name), _values(part, (field.metadata or {}).get(b"shape"))


def _values(array: Any, shape: bytes | None) -> Values:
    def rows() -> Iterator[Any]:
        for start in range(0, len(array), _BLOCK_ROWS):
            block = array[start : start + _BLOCK_ROWS]
            if pa.types.is_fixed_size_list(array.type):
                sides = [array.type.list_size] if shape is None else filter(None, shape.split(b","))
                yield from numbers(block, tuple(map(int, sides)), "an array")
            else:
                yield from block.to_pylist()

    return Values(len(array), rows)
