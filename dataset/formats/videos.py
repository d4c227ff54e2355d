"""A folder of plain videos. Each is an episode that has no actions."""

from functools import partial
from pathlib import Path

import numpy as np

from demoreel.dataset.formats.importing.episode_arrays import EpisodeArrays, text_of
from demoreel.dataset.formats.importing.files.folder import SourceFolder, by_number
from demoreel.dataset.formats.importing.origins import side_named
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.writing.whole import Arrays
from demoreel.schemas.rates import as_rate

_SPLITS = ("train", "val", "valid", "validation", "test")


def find(folder: SourceFolder) -> list[Path]:
    return sorted(folder.below(folder.root, ".mp4", ".m4v", ".mov", ".mkv", ".webm"), key=by_number)


def recordings(path: Path, request: ImportRequest) -> list[FoundEpisode]:
    return [request.found(request.folder.label(path), partial(_read, path, request))]


def _read(path: Path, request: ImportRequest) -> EpisodeArrays:
    video, name = request.video(path), path.relative_to(request.folder.root)
    times = video.seconds - video.seconds[0]
    gaps = np.diff(times)
    # The mean of the usual gaps, since Matroska rounds each time to a millisecond.
    usual = gaps[abs(gaps - np.quantile(gaps, 0.5, method="lower")) < 0.0015] if len(gaps) else gaps
    facts = {
        "fps": as_rate(round(1 / usual.mean(), 2)) if usual.any() else None,
        "tags": tuple([side_named(part) for part in name.parts if part.lower() in _SPLITS][-1:]),
        "metadata": {"source_name": text_of(name.as_posix())},
    }
    return EpisodeArrays(Arrays({"rgb": video.footage(0, len(video))}, timestamps=times), facts)
