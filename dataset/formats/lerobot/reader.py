"""LeRobot's datasets, in versions 2.0, 2.1 and 3.0. They have no final observations."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import groupby, repeat
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from demoreel.dataset.format.journal import Ending, Row
from demoreel.dataset.formats.importing.files.folder import Folder
from demoreel.dataset.formats.importing.files.images import footage_of
from demoreel.dataset.formats.importing.files.parquet import Table, numbers
from demoreel.dataset.formats.importing.files.text import number
from demoreel.dataset.formats.importing.files.video import fitted
from demoreel.dataset.formats.importing.origins import Origins
from demoreel.dataset.formats.importing.request import FoundEpisode, Request, id_from
from demoreel.dataset.formats.importing.steps import env_steps, mode_of, player_of, results_of
from demoreel.dataset.formats.lerobot.source_features import Features
from demoreel.dataset.formats.lerobot.source_layout import Listed, layout_of
from demoreel.dataset.writing.footage import Footage
from demoreel.dataset.writing.given import any_box
from demoreel.dataset.writing.source import SourceEpisode, episode_of
from demoreel.schemas.episode import Caption, EpisodeRecord
from demoreel.schemas.errors import InputError
from demoreel.schemas.plain import to_json, to_plain
from demoreel.schemas.rates import as_rate
from demoreel.schemas.spec import Spec

_INSIDE = re.compile(r"(?P<dataset>.*/)?(meta/info\.json|data/chunk-\d+/[^/]+)", re.IGNORECASE)


def find(folder: Folder) -> list[Path]:
    """Each dataset, even where a download has stopped before it came to meta/."""
    found = set()
    for path in (*folder.named("info.json"), *folder.below(folder.root, ".parquet")):
        if match := _INSIDE.fullmatch(path.relative_to(folder.root).as_posix()):
            found.add(folder.root / (match["dataset"] or ""))
    return sorted(found)


def recordings(root: Path, request: Request) -> list[FoundEpisode]:
    dataset, label = _Dataset(root, request), request.folder.label(root)
    episodes, total = dataset.layout.episodes, dataset.layout.info.total_episodes
    if total is not None and total > len(episodes):
        request.skip(label, f"it has {total:,} episodes, but meta/ lists only {len(episodes):,}")
    for name in dataset.features.depth_videos:
        request.note(f"{name} is a video of depths, which is left out.")
    return [
        FoundEpisode.of(
            request.episode_label(root, one.episode_index), partial(dataset.read, one, facts)
        )
        for one, facts in episodes
    ]


class _Dataset:
    def __init__(self, root: Path, request: Request) -> None:
        self._request = request
        self.layout = layout_of(root, request)
        self.features = Features(self.layout.info, request.with_video)
        self._origins = Origins(root, request, self.layout.info.splits)

    @contextmanager
    def read(self, listed: Listed, facts: Mapping[str, Any]) -> Iterator[SourceEpisode]:
        features, index = self.features, listed.episode_index
        table, rows = self.layout.rows(index, facts)
        wanted = [n for n in table.schema.names if not self._is_picture(n)]
        data = table.read([*dict.fromkeys([*features.actions, *features.states, *wanted])], rows)
        notes = self._check(data, listed, table.name)
        values = {n: features.values(data, n) for n in (*features.actions, *features.states)}
        cameras = {n: self._images(table, n, rows) for n in features.images if len(rows)}
        cameras |= {n: self._video(index, facts, n, len(rows), notes) for n in features.videos}
        spec, source = self._spec(values, cameras), player_of(self._request)
        contents = (camera.content for camera in cameras.values())
        record = EpisodeRecord(
            id=id_from(["lerobot", index, *values.values(), *contents]),
            length=len(rows),
            mode=mode_of([source]),
            fps=as_rate(self.layout.info.fps),
            imported_from="lerobot",
            lacks_final_observation=True,
            lossy_columns=tuple(
                f"obs_{features.observed[n]}" for n, own in cameras.items() if own.is_lossy
            ),
            metadata=self._metadata(index),
            **self._tasks(data),
        )
        record = self._origins.applied_to(record, index)
        seen = {n: values[n] for n in features.states}
        footage = {f"obs_{features.observed[n]}": own for n, own in cameras.items()}
        done, has_rewards = _column(data, "next.done") != 0, "next.reward" in data.schema.names
        rewards = _column(data, "next.reward") if has_rewards else [None] * len(data)
        ending = Ending("terminated" if done[-1:].any() else "truncated", _success(data))
        steps = env_steps(spec, self._actions(values), results_of(rewards, done), source)
        yield episode_of(
            spec, record, self._observations(seen, data), steps, notes, ending, footage=footage
        )

    def _is_picture(self, name: str) -> bool:
        feature = self.layout.info.features.get(name)
        return feature is not None and feature.dtype in ("image", "video")

    def _check(self, data: pa.Table, listed: Listed, name: str) -> list[str]:
        """The rows number themselves, and have times, so a lost or a stray one shows."""
        steps, present = np.arange(len(data)), data.schema.names
        if listed.length not in (None, len(data)):
            raise InputError(f"{name} has {len(data):,} of its rows, not {listed.length:,}")
        if "frame_index" in present and (np.diff(_column(data, "frame_index")) != 1).any():
            raise InputError(f"in {name}, its frame_index does not count up by one")
        if "episode_index" in present:
            if len(numbered := np.unique(_column(data, "episode_index"))) > 1:
                raise InputError(f"{name} has the rows of several episodes")
            if len(numbered) and numbered[0] != listed.episode_index:
                return [f"its rows say that they are episode {numbered[0]:g}'s"]
        late = abs(_column(data, "timestamp") * self.layout.info.fps - steps) >= 0.5
        if "timestamp" in present and self.features.videos and late.any():
            return [
                f"{late.sum():,} timestamps are nearer to another frame than to their own. Row i "
                "has frame i, where LeRobot would go by the time"
            ]
        return []

    def _video(
        self, index: int, facts: Mapping[str, Any], name: str, length: int, notes: list[str]
    ) -> Footage:
        clip = self.layout.clip(index, facts, name)
        video, part = clip.video, (clip.start, clip.start + length)
        notes += fitted(video.name, clip.stop - clip.start, length)
        return video.footage(*part)

    def _images(self, table: Table, name: str, rows: range) -> Footage:
        def files() -> Iterator[bytes]:
            cells = (cell for batch in table.batches([name], rows) for cell in batch[0].to_pylist())
            return (self._image_file(cell, name) for cell in cells)

        return footage_of(files, len(rows), name, self._request.resize)

    def _image_file(self, cell: Any, name: str) -> bytes:
        match cell:
            case {"bytes": bytes(data)}:
                return data
            case {"path": str(path)}:
                with self._request.folder.open(self.layout.root / path) as file:
                    return file.read()
        raise InputError(f"{name} has a row with no image")

    def _spec(self, values: dict[str, NDArray[Any]], cameras: Mapping[str, Footage]) -> Spec:
        features = self.features
        parts = {n: any_box(values[n].shape[1:], values[n].dtype) for n in features.states}
        parts |= {name: any_box(c.shape[1:], np.dtype(c.dtype)) for name, c in cameras.items()}
        observed = gym.spaces.Dict({features.observed[name]: part for name, part in parts.items()})
        space, names = features.action_space(values), features.action_names(values)
        return Spec.of(observed, space, action_names=names).describing(
            features.state_names(values), {}
        )

    def _metadata(self, index: int) -> Any:
        info = self.layout.info
        own = {"fps": info.fps, "robot_type": info.robot_type, "names": self.features.names()}
        return to_plain({"source_index": index, **own})

    def _tasks(self, data: pa.Table) -> dict[str, Any]:
        """A task that changes within the episode becomes captions."""
        if "task_index" not in data.schema.names or not len(data):
            return {}
        texts = [self.layout.tasks.get(at) for at in _column(data, "task_index").tolist()]
        runs, start = [], 0
        for text, run in groupby(texts):
            runs.append(Caption(start, start := start + len(list(run)), _text(text)))
        captions = tuple(run for run in runs if run.text and len(runs) > 1)
        return {"task": runs[0].text or None, "captions": captions}

    def _actions(self, values: Mapping[str, NDArray[Any]]) -> Iterator[Any]:
        keys = self.features.actions
        for parts in zip(*(values[name] for name in keys), strict=True):
            yield dict(zip(keys.values(), parts, strict=True)) if len(keys) > 1 else parts[0]

    def _observations(self, seen: Mapping[str, Any], data: pa.Table) -> Iterator[Row]:
        columns = [f"obs_{self.features.observed[name]}" for name in seen]
        others = data.select([name for name in self.features.others if name in data.schema.names])
        infos = (row for batch in others.to_batches(256) for row in batch.to_pylist())
        rows = zip(*seen.values(), strict=True) if seen else repeat((), len(data))
        first: list[tuple[int, ...]] = []
        for values, info in zip(rows, infos, strict=True):
            shapes = [value.shape for value in values]
            if shapes != (first := first or shapes):
                raise InputError("its images are not all of one size. Give --size")
            yield dict(zip(columns, values, strict=True)) | {
                "info": to_json(info),
                "timestamp": number(info.get("timestamp"), float),
            }


def _column(data: pa.Table, name: str) -> NDArray[Any]:
    """One number a row, or zeros if there is no such column."""
    return numbers(data[name], (), name) if name in data.schema.names else np.zeros(len(data))


def _success(data: pa.Table) -> bool | None:
    is_judged = "next.success" in data.schema.names
    return bool(_column(data, "next.success").any()) if is_judged else None


def _text(task: Any) -> str:
    text = "" if task is None else str(task).encode(errors="replace").decode()
    return unicodedata.normalize("NFC", text)
