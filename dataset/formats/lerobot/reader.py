"""LeRobot's datasets, in versions 2.0, 2.1 and 3.0. They have no final observations."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from demoreel.dataset.formats.importing.episode_arrays import (
    EpisodeArrays,
    id_from,
    instructions,
    layer_names,
)
from demoreel.dataset.formats.importing.files.folder import SourceFolder
from demoreel.dataset.formats.importing.origins import Origins
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.formats.lerobot.source_cameras import Cameras
from demoreel.dataset.formats.lerobot.source_features import SourceFeatures
from demoreel.dataset.formats.lerobot.source_layout import ListedEpisode, layout_of
from demoreel.dataset.formats.lerobot.source_rows import EpisodeRows
from demoreel.dataset.writing.reporting import ReportingWriter
from demoreel.dataset.writing.whole import Arrays
from demoreel.schemas.errors import InputError
from demoreel.schemas.rates import as_rate

_INSIDE = re.compile(r"(?P<dataset>.*/)?(meta/info\.json|data/chunk-\d+/[^/]+)", re.IGNORECASE)
_READ = re.compile(r"(info|stats|(sub)?tasks|episodes(_stats)?)(\.\w+)?", re.IGNORECASE)
_PLACING = ("episode_index", "length", "tasks", "dataset_", "data/", "videos/", "meta/")


def find(folder: SourceFolder) -> list[Path]:
    """Find each dataset, even if its download stopped before meta/."""
    found = set()
    for path in (*folder.named("info.json"), *folder.below(folder.root, ".parquet")):
        if match := _INSIDE.fullmatch(path.relative_to(folder.root).as_posix()):
            found.add(folder.root / (match["dataset"] or ""))
    return sorted(found)


def recordings(root: Path, request: ImportRequest) -> list[FoundEpisode]:
    dataset, label = _LeRobotDataset(root, request), request.folder.label(root)
    episodes, total = dataset.layout.episodes, dataset.layout.info.total_episodes
    if total is not None and total > len(episodes):
        request.skip(label, f"it has {total:,} episodes, but meta/ lists only {len(episodes):,}")
    meta = (
        p for p in request.folder.paths if p.parent == root / "meta" and not _READ.fullmatch(p.name)
    )
    if unread := ", ".join([*(f"meta/{path.name}" for path in meta), *dataset.features.unread]):
        request.note(f"A store has no place for these, so they are left out: {unread}.")
    labels = (f"{label}, episode {listed.episode_index}" for listed, _ in episodes)
    return [
        FoundEpisode(own, partial(dataset.write, own, *episode))
        for own, episode in zip(labels, episodes, strict=True)
    ]


class _LeRobotDataset:
    def __init__(self, root: Path, request: ImportRequest) -> None:
        self._request = request
        self.layout = layout_of(root, request)
        self._cameras = Cameras(self.layout, request)
        self.features = SourceFeatures(self.layout.info, list(self._cameras.shown))
        self._origins = Origins(root, request, self.layout.info.splits)

    def write(
        self, label: str, listed: ListedEpisode, facts: Mapping[str, Any], writer: ReportingWriter
    ) -> None:
        rows = self.layout.rows(listed.episode_index, facts)
        if not len(rows) and not listed.length:
            self._request.note(f"{label}: it has no steps, so there is nothing to import.")
            return
        recording = self._read(rows, listed, facts)
        episode = self._request.episode_of(recording)
        layers = zip(recording.columns, layer_names(recording.columns, episode.spec), strict=True)
        record = self._origins.applied_to(episode.record, listed.episode_index)
        record.metadata["features"] = self.features.columns | dict(layers)
        writer.put(replace(episode, record=record), label)

    def _read(
        self, rows: EpisodeRows, listed: ListedEpisode, facts: Mapping[str, Any]
    ) -> EpisodeArrays:
        features, index, notes = self.features, listed.episode_index, _checked(rows, listed)
        values = {
            n: rows.numbers(n, features.shape_of(n)) for n in (*features.actions, *features.states)
        }
        cameras = self._cameras.of(rows, index, facts, notes)
        seen = {
            features.observed[n]: own
            for n, own in (cameras | values).items()
            if n in features.observed
        }
        others = [name for name in rows.names if name not in features.placed]
        extras = {
            n: own for n in others if (own := rows.extra(n, features.shape_of(n))) is not None
        }
        said = self._instructions(rows, facts)
        content = ["lerobot", index, *values.values(), *(own.content for own in cameras.values())]
        info, success = self.layout.info, extras.get("next.success")
        metadata = {key: value for key, value in facts.items() if not key.startswith(_PLACING)}
        metadata |= {"source_index": index, "fps": info.fps, "robot_type": info.robot_type}
        done = rows.column("next.done")
        given = Arrays(
            seen,
            features.action_of(values),
            rows.column("next.reward"),
            False if done is None else done != 0,
            None if success is None else bool(success.any()),
            rows.column("timestamp"),
            rows.infos([name for name in rows.names if name in ("timestamp", *others)]),
        )
        return EpisodeArrays(
            given,
            {
                "id": id_from([*content, said["task"], said["captions"]]),
                "fps": as_rate(info.fps),
                "metadata": metadata | {"names": features.names, **self._cameras.units},
                **said,
            },
            extras,
            features.names_of(values),
            {features.observed[name]: "depth" for name in self._cameras.depths},
            features.action_space(values),
            notes,
            former_id=id_from(content),
        )

    def _instructions(self, rows: EpisodeRows, facts: Mapping[str, Any]) -> dict[str, Any]:
        """Find the task and the captions. Subtasks become captions, as does a task that changes."""
        numbers, listed = rows.column("task_index"), facts.get("tasks")
        texts = [] if numbers is None else [self.layout.tasks.get(at) for at in numbers.tolist()]
        said = instructions(
            texts if any(texts) else listed[:1] if isinstance(listed, list) else [listed]
        )
        if any(subtasks := self._subtasks(rows)):
            said["captions"] = instructions([*subtasks, None])["captions"]
        return said

    def _subtasks(self, rows: EpisodeRows) -> list[Any]:
        """List each step's subtask, if any. In `language_persistent`, each lasts until the next."""
        if (numbers := rows.column("subtask_index")) is not None:
            return [self.layout.subtasks.get(at) for at in numbers.tolist()]
        if "language_persistent" not in rows.names:
            return []
        (first,) = rows.infos(["language_persistent"], 1)
        lines = [line for line in first["language_persistent"] or () if line["style"] == "subtask"]
        lines.sort(key=lambda line: line["timestamp"])
        starts = np.array([line["timestamp"] for line in lines]) - 1e-4
        texts = [None, *(line["content"] for line in lines)]
        return [texts[at] for at in starts.searchsorted(rows.times(self.layout.info.fps), "right")]


def _checked(rows: EpisodeRows, listed: ListedEpisode) -> list[str]:
    """Check the rows against their own indices, which reveal a lost or stray row."""
    notes, counted, numbered = [], rows.column("frame_index"), rows.column("episode_index")
    if listed.length not in (None, len(rows)):
        raise InputError(f"{rows.name} has {len(rows):,} of its rows, not {listed.length:,}")
    if counted is not None and len(rows) > 1:
        if (steps := np.diff(counted)).min() < 1:
            raise InputError(f"in {rows.name}, its frame_index does not count up")
        notes += ["its frame_index passes over some numbers"] * bool(steps.max() > 1)
    if numbered is not None and len(rows):
        if (numbered != numbered[0]).any():
            raise InputError(f"{rows.name} has the rows of several episodes")
        if numbered[0] != listed.episode_index:
            notes.append(f"its rows say that they are episode {numbered[0]:g}'s")
    return notes
