"""Where each version of LeRobot's format keeps its rows, its videos and its metadata."""

import json
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.parquet as pq

from demoreel.dataset.exporters.job import Job
from demoreel.dataset.exporters.lerobot.features import Features
from demoreel.dataset.exporters.lerobot.statistics import Stats
from demoreel.dataset.exporters.mp4_file import Mp4File
from demoreel.dataset.exporters.parquet import ParquetFile

FILES_IN_A_CHUNK = 1000
DATA_MB, VIDEO_MB = 100, 200
# LeRobot compares times as float32, to within 0.1 ms. From here on, float32 is coarser than that.
EXACT_SECONDS = 1024

# Every other frame is a key frame, as in LeRobot's own videos, since they are read at random.
_X264 = {"crf": "18", "g": "2", "bf": "0", "tune": "psnr", "forced-idr": "1"}


class Files(ExitStack):
    """The open files of an export: `data`, and one of `videos` for each camera."""

    DATA: ClassVar[str]
    VIDEO: ClassVar[str]

    def __init__(self, job: Job, features: Features) -> None:
        super().__init__()
        self._job, self._features = job, features
        self._open = self.enter_context(ExitStack())
        self.videos: dict[str, Mp4File] = {}

    def begin(self, index: int, length: int) -> None:
        """Make ready for an episode."""
        raise NotImplementedError

    def end(self, episode: dict[str, Any], stats: Stats) -> None:
        """`episode` has its `episode_index`, `tasks` and `length`."""
        raise NotImplementedError

    def finish(self, tasks: list[str]) -> dict[str, Any]:
        """Gives what this version adds to info.json."""
        raise NotImplementedError

    def _open_next(self, **place: int) -> None:
        self._open.close()
        job, features, enter = self._job, self._features, self._open.enter_context
        self.data = enter(ParquetFile(job.path(self.DATA.format(**place)), features.schema))
        for key in features.videos:
            path = job.path(self.VIDEO.format(video_key=key, **place))
            self.videos[key] = enter(Mp4File(path, features.rate, **_X264))


class FilePerEpisode(Files):
    """v2.1."""

    DATA = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
    VIDEO = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"

    def begin(self, index: int, length: int) -> None:
        self._open_next(episode_chunk=index // FILES_IN_A_CHUNK, episode_index=index)

    def end(self, episode: dict[str, Any], stats: Stats) -> None:
        self._append("episodes", [episode])
        self._append(
            "episodes_stats", [{"episode_index": episode["episode_index"], "stats": stats}]
        )

    def finish(self, tasks: list[str]) -> dict[str, Any]:
        self._append("tasks", ({"task_index": at, "task": task} for at, task in enumerate(tasks)))
        episodes = len(self._job.store)
        return {
            "total_videos": episodes * len(self.videos),
            "total_chunks": (episodes - 1) // FILES_IN_A_CHUNK + 1,
        }

    def _append(self, name: str, lines: Iterable[Mapping[str, Any]]) -> None:
        with self._job.path(f"meta/{name}.jsonl").open("a", encoding="ascii") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)


class SharedFiles(Files):
    """v3.0. The rows and the videos move on to their next files together."""

    DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
    VIDEO = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"

    def __init__(self, job: Job, features: Features) -> None:
        super().__init__(job, features)
        self._files = self._rows = 0
        self._episodes: ParquetFile | None = None

    def begin(self, index: int, length: int) -> None:
        if not self._files or self._is_full(length):
            chunk, file = divmod(self._files, FILES_IN_A_CHUNK)
            self._place, self._files = {"chunk_index": chunk, "file_index": file}, self._files + 1
            self._open_next(**self._place)

    def end(self, episode: dict[str, Any], stats: Stats) -> None:
        first, self._rows = self._rows, self._rows + episode["length"]
        row = episode | {f"data/{name}": number for name, number in self._place.items()}
        row |= {"dataset_from_index": first, "dataset_to_index": self._rows}
        for key, video in self.videos.items():
            ends = {"from": video.frames - episode["length"], "to": video.frames}
            times = {f"{end}_timestamp": at / self._features.fps for end, at in ends.items()}
            row |= {f"videos/{key}/{name}": v for name, v in (self._place | times).items()}
        row |= {f"stats/{key}/{n}": v for key, named in stats.items() for n, v in named.items()}
        row |= {"meta/episodes/chunk_index": 0, "meta/episodes/file_index": 0}
        batch = pa.RecordBatch.from_pylist([row], self._episodes and self._episodes.schema)
        if not self._episodes:
            path = self._job.path("meta/episodes/chunk-000/file-000.parquet")
            self._episodes = self.enter_context(ParquetFile(path, batch.schema))
        self._episodes.add(batch)

    def finish(self, tasks: list[str]) -> dict[str, Any]:
        # LeRobot reads this with pandas, and expects the text to be the index.
        import pandas

        frame = pandas.DataFrame({"task_index": range(len(tasks))}, pandas.Index(tasks, object))
        with self._job.path("meta/tasks.parquet").open("xb") as file:
            pq.write_table(pa.Table.from_pandas(frame), file)
        return {"data_files_size_in_mb": DATA_MB, "video_files_size_in_mb": VIDEO_MB}

    def _is_full(self, length: int) -> bool:
        return self.data.size >= DATA_MB * 2**20 or any(
            video.size >= VIDEO_MB * 2**20
            or (video.frames + length) / self._features.fps > EXACT_SECONDS
            for video in self.videos.values()
        )


VERSIONS: dict[str, type[Files]] = {"v3.0": SharedFiles, "v2.1": FilePerEpisode}
