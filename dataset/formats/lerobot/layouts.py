"""Where each version of LeRobot's format keeps its rows, its videos and its metadata."""

import json
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.parquet as pq

from demoreel.dataset.formats.exporting.job import ExportJob
from demoreel.dataset.formats.exporting.parquet import ParquetFile
from demoreel.dataset.formats.lerobot import files
from demoreel.dataset.formats.lerobot.features import ExportFeatures
from demoreel.dataset.formats.lerobot.files import DATA_MB, VIDEO_MB, WrittenEpisode

FILES_IN_A_CHUNK = 1000


class Layout(ExitStack):
    """Moves the parts' files to their final paths, and lists their episodes."""

    DATA: ClassVar[str]
    VIDEO: ClassVar[str]
    SHARES_FILES: ClassVar[bool]

    def __init__(self, job: ExportJob, features: ExportFeatures) -> None:
        super().__init__()
        self._job, self._features = job, features

    def add(self, folder: Path, episode: WrittenEpisode) -> None:
        raise NotImplementedError

    def finish(self, tasks: list[str]) -> dict[str, Any]:
        """Finish the metadata, and return the fields that this version adds to info.json."""
        raise NotImplementedError

    def _move_in(self, folder: Path, file: int, **place: int) -> None:
        path = self._job.path
        (folder / files.DATA.format(file=file)).rename(path(self.DATA.format(**place)))
        for key in self._features.videos:
            video = folder / files.VIDEO.format(file=file, key=key)
            video.rename(path(self.VIDEO.format(video_key=key, **place)))


class FilePerEpisode(Layout):
    """The layout of v2.1."""

    DATA = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
    VIDEO = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
    SHARES_FILES = False

    def add(self, folder: Path, episode: WrittenEpisode) -> None:
        index = episode.facts["episode_index"]
        chunk = index // FILES_IN_A_CHUNK
        self._move_in(folder, episode.file, episode_chunk=chunk, episode_index=index)
        self._append("episodes", [episode.facts])
        self._append("episodes_stats", [{"episode_index": index, "stats": episode.stats}])

    def finish(self, tasks: list[str]) -> dict[str, Any]:
        self._append("tasks", ({"task_index": at, "task": task} for at, task in enumerate(tasks)))
        episodes = len(self._job.store)
        return {
            "total_videos": episodes * len(self._features.videos),
            "total_chunks": (episodes - 1) // FILES_IN_A_CHUNK + 1,
        }

    def _append(self, name: str, lines: Iterable[Mapping[str, Any]]) -> None:
        with self._job.path(f"meta/{name}.jsonl").open("a", encoding="ascii") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)


class SharedFiles(Layout):
    """The layout of v3.0."""

    DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
    VIDEO = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
    SHARES_FILES = True

    def __init__(self, job: ExportJob, features: ExportFeatures) -> None:
        super().__init__(job, features)
        self._files = self._rows = 0
        self._episodes: ParquetFile | None = None

    def add(self, folder: Path, episode: WrittenEpisode) -> None:
        if not episode.first_frame:
            chunk, file = divmod(self._files, FILES_IN_A_CHUNK)
            self._place, self._files = {"chunk_index": chunk, "file_index": file}, self._files + 1
            self._move_in(folder, episode.file, **self._place)
        length, stats = episode.facts["length"], episode.stats
        first, self._rows = self._rows, self._rows + length
        row = episode.facts | {f"data/{name}": number for name, number in self._place.items()}
        row |= {"dataset_from_index": first, "dataset_to_index": self._rows}
        ends = {"from": episode.first_frame, "to": episode.first_frame + length}
        times = {f"{end}_timestamp": at / self._features.fps for end, at in ends.items()}
        for key in self._features.videos:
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


VERSIONS: dict[str, type[Layout]] = {"v3.0": SharedFiles, "v2.1": FilePerEpisode}
