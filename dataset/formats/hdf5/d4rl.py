"""D4RL's HDF5, in which all the episodes follow one another in flat arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.formats.hdf5 import arrays_of, files_of
from demoreel.dataset.formats.importing.episode_arrays import EpisodeArrays
from demoreel.dataset.formats.importing.files.folder import SourceFolder
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.formats.importing.slices import followed_by, observed, rows_of, take
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.dataset.writing.whole import Arrays
from demoreel.schemas.errors import InputError

_BLOCK_VALUES, _BLOCK_ROWS = 2**20, 2048
_ENDS = ("terminals", "timeouts")


def find(folder: SourceFolder) -> list[Path]:
    return files_of(folder, "d4rl")


def recordings(path: Path, request: ImportRequest) -> list[FoundEpisode]:
    with arrays_of(request.folder, path) as (arrays, _):
        for name in {"observations", "actions"} - arrays.keys():
            raise InputError(f"it has no array of {name}, as the other D4RL files beside it do")
        stops = (np.flatnonzero(_last_steps(arrays)) + 1).tolist()
        if take(arrays, "metadata"):
            request.note("metadata/, which describes the policy that played, is left out.")
    return [
        FoundEpisode.of(
            request.episode_label(path, at), partial(_read, request, path, range(*ends))
        )
        for at, ends in enumerate(pairwise([0, *stops]))
    ]


def _last_steps(arrays: dict[str, Any]) -> NDArray[np.bool_]:
    """Mark each episode's last step.

    Many files have no timeouts, so an episode also ends where `next_observations` differs from the
    next row of `observations`.
    """
    ends = np.zeros(count := len(arrays["actions"]), bool)
    for name in arrays.keys() & _ENDS:
        ends |= arrays[name][:].reshape(count).astype(bool)
    now, then = arrays["observations"], arrays.get("next_observations", ())
    step = max(_BLOCK_VALUES * count // max(now.size, 1), 1)
    for start in range(0, count - 1, step) if len(then) else ():
        stop = min(start + step, count - 1)
        differs = ~np.isclose(then[start:stop], now[start + 1 : stop + 1], 1e-6, equal_nan=True)
        ends[start:stop] |= differs.reshape(stop - start, -1).any(1)
    ends[-1:] = True
    return ends


@contextmanager
def _read(request: ImportRequest, path: Path, steps: range) -> Iterator[SourceEpisode]:
    with _arrays_for(request.folder, path, steps) as (arrays, own):
        then = arrays.pop("next_observations", None)
        rows: dict[str, Any] = {k: rows_of(a, own, k) for k, a in arrays.items()}
        seen = rows.pop("observations")
        if then is not None:
            seen = followed_by(seen, rows_of(then, own[-1:], "observations"))
        terminals, _ = (rows.pop(name, np.zeros(1)) for name in _ENDS)
        given = Arrays(
            observed(request, {"obs": seen}).get("obs", {}),
            rows.pop("actions"),
            rows.pop("rewards", None),
            bool(terminals[-1].any()),
        )
        metadata = {"source_name": path.stem, "first_row": steps.start}
        yield request.episode_of(
            EpisodeArrays(given, {"metadata": metadata}, rows, place=steps.start)
        )


@contextmanager
def _arrays_for(
    folder: SourceFolder, path: Path, steps: range
) -> Iterator[tuple[dict[str, Any], range]]:
    """Yield arrays that hold `steps`, and the steps' rows in them. Short episodes share a block."""
    start = steps.start - steps.start % _BLOCK_ROWS
    if steps.stop <= start + _BLOCK_ROWS and (block := _block_of(folder, path, start)):
        yield dict(block), range(steps.start - start, steps.stop - start)
    else:
        with arrays_of(folder, path) as (arrays, _):
            yield _of_steps(arrays), steps


@lru_cache(maxsize=1)
def _block_of(folder: SourceFolder, path: Path, start: int) -> dict[str, Any]:
    """Read a block of rows of every array. Return nothing if rows are large, as pictures are."""
    with arrays_of(folder, path) as (arrays, _):
        arrays = _of_steps(arrays)
        if (
            sum(array.size / max(len(array), 1) for array in arrays.values()) * _BLOCK_ROWS
            > _BLOCK_VALUES
        ):
            return {}
        return {key: array[start : start + _BLOCK_ROWS] for key, array in arrays.items()}


def _of_steps(arrays: dict[str, Any]) -> dict[str, Any]:
    take(arrays, "metadata")
    return {key: array for key, array in arrays.items() if array.shape}
