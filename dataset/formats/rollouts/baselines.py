"""The .npz of Stable-Baselines' `generate_expert_traj`. Its pictures are files beside it."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from demoreel.dataset.formats.importing.episode_arrays import EpisodeArrays
from demoreel.dataset.formats.importing.files.folder import SourceFolder
from demoreel.dataset.formats.importing.files.images import footage_of
from demoreel.dataset.formats.importing.files.npz import (
    Slices,
    npz_arrays,
    npz_files_with,
    open_npz,
)
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.formats.importing.slices import observed, rows_of
from demoreel.dataset.writing.whole import Arrays


def find(folder: SourceFolder) -> list[Path]:
    return npz_files_with(folder, "obs", "actions", "episode_starts")


def recordings(path: Path, request: ImportRequest) -> list[FoundEpisode]:
    arrays = {k: Slices(a) for k, a in npz_arrays(open_npz(request.folder, path)).items()}
    count = len(arrays["actions"])
    starts = np.flatnonzero(arrays.pop("episode_starts")[:count].ravel()).tolist()
    arrays.pop("episode_returns", None)  # The sums of the rewards.
    return [
        request.found(
            request.episode_label(path, at), partial(_read, request, path, arrays, range(*span))
        )
        for at, span in enumerate(pairwise(sorted({0, *starts, count})))
    ]


def _read(
    request: ImportRequest, path: Path, arrays: dict[str, Slices], steps: range
) -> EpisodeArrays:
    rows: dict[str, Any] = {key: rows_of(array, steps, key) for key, array in arrays.items()}
    seen, actions, rewards = rows.pop("obs"), rows.pop("actions"), rows.pop("rewards", None)
    if np.dtype(seen.dtype).kind in "OU":
        files = partial(_files, request.folder, path.parent, seen)
        seen = footage_of(files, len(steps), "obs", request.resize) if request.with_video else {}
    if actions.dtype.kind in "iu" and actions.shape[1:] == (1,):  # The space is Discrete.
        actions = actions[:, 0]
    seen = observed(request, {"obs": seen}).get("obs", {})
    metadata = {"source_name": path.stem, "first_row": steps.start}
    return EpisodeArrays(
        Arrays(seen, actions, rewards), {"metadata": metadata}, rows, place=steps.start
    )


def _files(folder: SourceFolder, beside: Path, paths: Any) -> Iterator[bytes]:
    """Read each picture. Paths are from the recorder's machine, so use only their last folder."""
    for path in paths:
        with folder.open(beside.joinpath(*PureWindowsPath(path).parts[-2:])) as file:
            yield file.read()
