"""imitation's trajectories: an .npz in its older releases, and a `datasets` folder in its later."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from demoreel.dataset.formats.importing.episode_arrays import EpisodeArrays
from demoreel.dataset.formats.importing.files.folder import SourceFolder, reading
from demoreel.dataset.formats.importing.files.npz import (
    Slices,
    npz_arrays,
    npz_files_with,
    open_npz,
)
from demoreel.dataset.formats.importing.files.parquet import flat
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.formats.importing.slices import observed, rows_of
from demoreel.dataset.writing.whole import Arrays
from demoreel.schemas.errors import InputError
from demoreel.schemas.infos import success_of


def find(folder: SourceFolder) -> list[Path]:
    saved = [path.parent for path in folder.named("state.json") if _has_trajectories(folder, path)]
    tables = [
        path for root in saved for path in folder.below(root, ".arrow") if path.parent == root
    ]
    return sorted([*npz_files_with(folder, "acts", "indices"), *tables])


def recordings(path: Path, request: ImportRequest) -> list[FoundEpisode]:
    reads = (_in_npz if path.suffix.lower() == ".npz" else _in_table)(path, request)
    return [request.found(request.episode_label(path, at), read) for at, read in enumerate(reads)]


def _has_trajectories(folder: SourceFolder, state: Path) -> bool:
    with suppress(InputError), folder.open(state.with_name("dataset_info.json")) as file:
        return b'"acts"' in file.read(2**20)
    return False


def _in_npz(path: Path, request: ImportRequest) -> list[Any]:
    archive = open_npz(request.folder, path)
    arrays = {key: Slices(array) for key, array in npz_arrays(archive, but=["infos"]).items()}
    if "infos.npy" in archive.namelist():
        request.note("The infos are pickled, and could run code when loaded, so they are left out.")
    ends = [0, *arrays["indices"][:].tolist(), len(arrays["acts"])]
    terminal = arrays["terminal"][:] if "terminal" in arrays else np.zeros(len(ends), bool)

    def read(index: int, start: int, stop: int) -> EpisodeArrays:
        rows = {
            k: rows_of(arrays[k], range(start, stop), k) for k in arrays.keys() & {"acts", "rews"}
        }
        # Each episode has one observation more than it has steps.
        rows["obs"] = rows_of(arrays["obs"], range(start + index, stop + index + 1), "obs")
        return _recording(request, rows, bool(terminal[index]), [], index)

    return [partial(read, index, *span) for index, span in enumerate(pairwise(ends))]


def _in_table(path: Path, request: ImportRequest) -> list[Any]:
    """List a reader for each episode. The file is memory-mapped, so only one is in memory."""
    with request.folder.open(path) as file, reading(request.folder.label(path)):
        table = pa.ipc.open_stream(pa.memory_map(str(file.name))).read_all()

    def read(index: int) -> EpisodeArrays:
        row = {name: table[name][index] for name in table.column_names}
        arrays = {
            key: _array(row[key].values)
            for key in row.keys() & {"obs", "acts", "rews"}
            if row[key].is_valid
        }
        rows = {key: rows_of(array, range(len(array)), key) for key, array in arrays.items()}
        infos = row["infos"].as_py() if "infos" in row else None
        return _recording(request, rows, bool(row["terminal"].as_py()), infos or [], index)

    return [partial(read, index) for index in range(len(table))]


def _array(rows: pa.Array) -> Any:
    shape, inner = [len(rows)], rows
    while len(inner) and hasattr(inner[0], "values"):
        shape.append(len(inner := inner[0].values))
    return flat(rows).to_numpy(zero_copy_only=False).reshape(shape)


def _recording(
    request: ImportRequest, rows: Mapping[str, Any], terminal: bool, infos: list[str], index: int
) -> EpisodeArrays:
    """Build an episode. Infos are jsonpickle text, which we read as plain JSON, so none runs."""
    parsed = [None, *map(json.loads, infos)] if infos else None
    seen = observed(request, {"obs": rows["obs"]}).get("obs", {})
    success = success_of(parsed[-1]) if parsed else None
    given = Arrays(seen, rows["acts"], rows.get("rews"), terminal, success, infos=parsed)
    return EpisodeArrays(given, {"metadata": {"source_index": index}}, place=index)
