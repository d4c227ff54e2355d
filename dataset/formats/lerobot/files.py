"""Writes a part's rows and videos. The files are numbered from 0 until the parts are joined."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.formats.exporting.copied_video import CopiedMp4
from demoreel.dataset.formats.exporting.job import ExportJob, Part
from demoreel.dataset.formats.exporting.mp4_file import Mp4File
from demoreel.dataset.formats.exporting.parquet import ParquetFile, batch_of
from demoreel.dataset.formats.lerobot.features import ExportFeatures
from demoreel.dataset.formats.lerobot.statistics import SavedTally, Stats, Tally
from demoreel.schemas.episode import Episode

DATA_MB, VIDEO_MB = 100, 200
# LeRobot compares times as float32, to within 0.1 ms. After this many seconds, float32 is too
# coarse for that.
EXACT_SECONDS = 1024
DATA, VIDEO = "{file}.parquet", "{file}.{key}.mp4"

_EPISODES = "episodes.jsonl"
# Every other frame is a key frame, as in LeRobot's own videos, since they are read at random.
_X264 = {"crf": "18", "g": "2", "bf": "0", "tune": "psnr", "forced-idr": "1"}


@dataclass(frozen=True)
class WrittenEpisode:
    """An episode that has been written, and its place in its part's files."""

    facts: dict[str, Any]  # Its `episode_index`, `tasks` and `length`.
    stats: Stats
    file: int
    first_frame: int  # The episode's first frame in that file.


def number_tasks(job: ExportJob) -> dict[str, int]:
    """Number the tasks in the order in which they first appear."""
    texts: dict[str, None] = {}
    for episode in (episode for view in job.splits.values() for episode in view):
        steps = len(episode) if episode.captions else 1
        texts |= dict.fromkeys(_tasks_of(episode, episode.array("caption", 0, steps)))
    return {text: number for number, text in enumerate(texts)}


def write_part(
    features: ExportFeatures,
    tasks: Mapping[str, int],
    shares_files: bool,
    job: ExportJob,
    part: Part,
) -> None:
    first_index, row = job.before(part)
    with (
        _Files(job, features, tasks) as files,
        job.path(_EPISODES).open("x", encoding="ascii") as lines,
    ):
        for index, episode in enumerate(job.episodes(part), first_index):
            if index == first_index or not shares_files or files.lack_room(len(episode)):
                files.open_next()
            lines.write(json.dumps(vars(files.add(episode, index, row))) + "\n")
            row += len(episode)


def episodes_in(folder: Path) -> Iterator[WrittenEpisode]:
    with (folder / _EPISODES).open(encoding="ascii") as lines:
        yield from (WrittenEpisode(**json.loads(line)) for line in lines)


class _Files(ExitStack):
    """The open data file and video files of a part, which all roll over at the same episode."""

    def __init__(self, job: ExportJob, features: ExportFeatures, tasks: Mapping[str, int]) -> None:
        super().__init__()
        self._job, self._features, self._tasks = job, features, tasks
        self._saved = self.enter_context(SavedTally(job.folder))
        self._open = self.enter_context(ExitStack())
        self._videos: dict[str, Mp4File | CopiedMp4] = {}
        self._number, self._frames = -1, 0

    def lack_room(self, steps: int) -> bool:
        is_long = (self._frames + steps) / self._features.fps > EXACT_SECONDS
        return self._data.size >= DATA_MB * 2**20 or any(
            is_long or video.size >= VIDEO_MB * 2**20 for video in self._videos.values()
        )

    def open_next(self) -> None:
        self._open.close()
        self._number, self._frames = self._number + 1, 0
        job, features, enter = self._job, self._features, self._open.enter_context
        self._data = enter(ParquetFile(job.path(DATA.format(file=self._number)), features.schema))
        for key in features.videos:
            path = job.path(VIDEO.format(file=self._number, key=key))
            if copy := features.copies.get(key):
                self._videos[key] = enter(CopiedMp4(path, features.rate, copy))
            else:
                self._videos[key] = enter(Mp4File(path, features.rate, **_X264))

    def add(self, episode: Episode, index: int, first_row: int) -> WrittenEpisode:
        features, tally = self._features, Tally(self._features)
        own_tasks: dict[str, None] = {}  # An ordered set.
        for block, image_files in features.rows(episode):
            texts = _tasks_of(
                episode, episode.array("caption", block.steps[0], block.steps[-1] + 1)
            )
            own_tasks |= dict.fromkeys(texts)
            values = block.values | {
                "episode_index": np.full(len(texts), index),
                "index": first_row + block.steps,
                "task_index": np.array([self._tasks[text] for text in texts]),
            }
            self._data.add(batch_of(features.schema, values | image_files))
            for key, video in self._videos.items():
                if isinstance(video, Mp4File):
                    for step, frame in zip(block.steps, values[key], strict=True):
                        video.add(frame, key_frame=step == 0)
            self._saved.add_numbers(tally.add(values))
        for video in self._videos.values():
            if isinstance(video, CopiedMp4):
                video.add(episode, len(episode))
        self._saved.add_pixels(tally)
        first_frame, self._frames = self._frames, self._frames + len(episode)
        facts = {"episode_index": index, "tasks": list(own_tasks), "length": len(episode)}
        return WrittenEpisode(facts, tally.result(), self._number, first_frame)


def _tasks_of(episode: Episode, captions: NDArray[Any]) -> list[str]:
    return [caption or episode.task or episode.env_id or "" for caption in captions]
