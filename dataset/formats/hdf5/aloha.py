"""ALOHA's and ACT's HDF5, which has a file for each episode."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from demoreel.dataset.formats.hdf5 import arrays_of, files_of
from demoreel.dataset.formats.importing.episode_arrays import EpisodeArrays, instructions
from demoreel.dataset.formats.importing.files.folder import SourceFolder
from demoreel.dataset.formats.importing.files.images import footage_of, with_blue_first
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.formats.importing.slices import observed, rows_of, take
from demoreel.dataset.writing.footage import Footage
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.dataset.writing.whole import Arrays
from demoreel.schemas.errors import InputError


def find(folder: SourceFolder) -> list[Path]:
    return files_of(folder, "aloha")


def recordings(path: Path, request: ImportRequest) -> list[FoundEpisode]:
    return [FoundEpisode.of(request.folder.label(path), partial(_read, path, request))]


@contextmanager
def _read(path: Path, request: ImportRequest) -> Iterator[SourceEpisode]:
    with arrays_of(request.folder, path) as (arrays, file):
        if "action" not in arrays:
            raise InputError("it has no action, as the other ALOHA files beside it do")
        arrays.pop("compress_len", None)  # A JPEG file says where it ends.
        cameras = take(arrays, "observations/images")
        seen = {
            key: _camera(array, key, request)
            for key, array in cameras.items()
            if request.with_video
        }
        seen |= {k: rows_of(a, range(len(a)), k) for k, a in take(arrays, "observations").items()}
        rows = {key: rows_of(a, range(len(a)), key) for key, a in arrays.items() if a.shape}
        actions: Any = rows.pop("action")
        if "base_action" in rows:  # Mobile ALOHA has this.
            actions = {"arms": actions, "base": rows.pop("base_action")}
        said = file.attrs.get(
            "instruction", arrays["instruction"][()] if "instruction" in arrays else None
        )
        facts = {
            **instructions([said] * isinstance(said, str | bytes)),
            "metadata": {"source_name": path.stem, **file.attrs},
        }
        yield request.episode_of(
            EpisodeArrays(Arrays(observed(request, seen), actions), facts, rows)
        )


def _camera(array: Any, key: str, request: ImportRequest) -> Footage | Any:
    if len(array.shape) > 2 or not len(array):
        return rows_of(array, range(len(array)), key)

    def files() -> Iterator[bytes]:
        return (bytes(array[step]) for step in range(len(array)))

    # ALOHA's recorder gives RGB to OpenCV, which expects BGR. ALOHA's loader swaps them back.
    return with_blue_first(footage_of(files, len(array), key, request.resize))
