"""Reads a LeRobot dataset's cameras, which are videos or image files, of colour or of depth."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.formats.importing.files.images import footage_of
from demoreel.dataset.formats.importing.files.text import number
from demoreel.dataset.formats.importing.files.video import VideoFile, fitted
from demoreel.dataset.formats.importing.request import ImportRequest
from demoreel.dataset.formats.importing.slices import observed
from demoreel.dataset.formats.lerobot.source_layout import LeRobotFeature, Version2
from demoreel.dataset.formats.lerobot.source_rows import EpisodeRows
from demoreel.dataset.writing.footage import Footage
from demoreel.schemas.errors import InputError

_NEAR_SECONDS = 1e-3  # LeRobot allows a tenth of this, but its float32 times drift.
_CODES = 4095  # The largest 12-bit value.


class Cameras:
    def __init__(self, layout: Version2, request: ImportRequest) -> None:
        self._layout, self._request = layout, request
        listed = {
            n: f for n, f in layout.info.features.items() if f.is_picture and request.with_video
        }
        folders = {
            part for path in request.folder.below(layout.root, ".mp4") for part in path.parts
        }
        absent = [n for n, own in listed.items() if own.dtype == "video" and n not in folders]
        if "{video_key}/" not in (layout.info.video_path or "") or len(absent) == len(listed):
            absent = []  # Each episode then says that its video is missing.
        for name in absent:
            request.note(f"{name} is listed as a camera but has no files, so it is left out.")
        ordered = sorted(listed.items(), key=lambda pair: pair[1].dtype == "video")
        self.shown = {name: own for name, own in ordered if name not in absent}
        self.depths = [name for name, own in self.shown.items() if own.is_depth]
        units = {name: self._unit_of(name) for name in self.depths}
        self.units = {"depth_units": units} if units else {}

    def of(
        self, rows: EpisodeRows, index: int, facts: Mapping[str, Any], notes: list[str]
    ) -> dict[str, Footage]:
        found = {}
        for name, feature in self.shown.items():
            if feature.dtype == "image":
                files = partial(self._files, rows, name)
                found[name] = footage_of(files, len(rows), name, self._request.resize)
                continue
            video, start, stop = self._layout.clip(index, facts, name)
            chosen = _frames_for(video, start, stop, rows.times(self._layout.info.fps), notes)
            whole = (video.depths if feature.is_depth else video.footage)(chosen[0], chosen[-1] + 1)
            footage = whole if (np.diff(chosen) == 1).all() else _picked(whole, chosen - chosen[0])
            found[name] = self._as_depth(footage, feature) if feature.is_depth else footage
        return found

    def _files(self, rows: EpisodeRows, name: str) -> Iterator[bytes]:
        for cell in rows.cells(name):
            match cell:
                case {"bytes": bytes(data)}:
                    yield data
                case {"path": str(path)}:
                    with self._request.folder.open(self._layout.root / path) as file:
                        yield file.read()
                case _:
                    raise InputError(f"{name} has a row with no image")

    def _unit_of(self, name: str) -> Any:
        if (feature := self.shown[name]).dtype == "image":
            return feature.settings.get("depth_unit")
        if _metres_of_codes(feature) is not None:
            return "m"
        self._request.note(
            f"{name} does not say what its values mean, so they are kept as they are."
        )
        return None

    def _as_depth(self, codes: Footage, feature: LeRobotFeature) -> Footage:
        if (metres := _metres_of_codes(feature)) is not None:
            codes = codes.changed(lambda frame: metres[np.minimum(frame, _CODES)])
        resized: Footage = observed(self._request, {"depth": codes})["depth"]
        return resized


def _frames_for(
    video: VideoFile, start: int, stop: int | None, times: NDArray[Any], notes: list[str]
) -> NDArray[np.intp]:
    """Find each row's frame by its time, as LeRobot does. If that fails, row t gets frame t."""
    seconds, count = video.seconds, len(times)
    wanted = times + (seconds[start] if 0 < start < len(video) else 0)
    chosen = seconds.searchsorted(wanted - _NEAR_SECONDS).clip(max=len(video) - 1)
    if (abs(seconds[chosen] - wanted) <= _NEAR_SECONDS).all() and (np.diff(chosen) >= 0).all():
        if stop is not None and (unused := stop - len(np.unique(chosen))):
            notes.append(f"{video.name} has frames that no row's time leads to: {unused:,}")
        return np.asarray(chosen)
    notes += fitted(video.name, min(len(video) - start, count) if stop is None else stop, count)
    own = seconds[start : start + count] - seconds[start]
    if late := int((abs(times - times[0] - own) > own[-1] / max(count - 1, 1) / 2).sum()):
        notes.append(
            f"{late:,} timestamps are nearer to another frame than to their own. Row i has frame i"
        )
    return np.arange(start, start + count)


def _picked(footage: Footage, chosen: NDArray[np.intp]) -> Footage:
    repeats = np.bincount(chosen)

    def frames() -> Iterator[NDArray[Any]]:
        used = compress(footage.frames(), repeats)
        return (
            frame for frame, n in zip(used, repeats[repeats > 0], strict=True) for _ in range(n)
        )

    return replace(footage, shape=(len(chosen), *footage.shape[1:]), frames=frames, chunks=None)


def _metres_of_codes(feature: LeRobotFeature) -> NDArray[np.float32] | None:
    """Tabulate the depth of each 12-bit code. LeRobot spaces them linearly or logarithmically."""
    said = feature.settings
    near, far, shift = (
        number(said.get(f"video.{key}"), float) for key in ("depth_min", "depth_max", "shift")
    )
    if near is None or far is None:
        return None
    if said.get("video.use_log", True) and shift is not None and near + shift > 0:
        return np.asarray(np.geomspace(near + shift, far + shift, _CODES + 1) - shift, np.float32)
    return np.linspace(near, far, _CODES + 1, dtype=np.float32)
