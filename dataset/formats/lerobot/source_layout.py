"""Where a LeRobot dataset keeps each episode, in version 2 and in version 3."""

import re
import string
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import msgspec

from demoreel.dataset.formats.importing.files.parquet import Table
from demoreel.dataset.formats.importing.files.text import typed
from demoreel.dataset.formats.importing.files.video import Video
from demoreel.dataset.formats.importing.request import Request
from demoreel.schemas.errors import InputError
from demoreel.schemas.places import Count

_WIDTH = re.compile(r"(0?\d{1,2})?d?")


class Feature(msgspec.Struct):
    dtype: str
    shape: tuple[Count, ...] | None = None
    names: Any = None
    info: dict[str, Any] | None = None


class Info(msgspec.Struct):
    codebase_version: str
    fps: Annotated[float, msgspec.Meta(gt=0, le=10**6)]
    features: dict[str, Feature]
    data_path: str
    video_path: str | None = None
    chunks_size: Annotated[int, msgspec.Meta(gt=0)] | None = None
    robot_type: Any = None
    total_episodes: Count | None = None
    splits: Any = None


class Listed(msgspec.Struct):
    episode_index: Count
    length: Count | None = None


@dataclass(frozen=True)
class Clip:
    video: Video
    start: int
    stop: int


class Version2:
    """Each episode has files of its own."""

    def __init__(self, root: Path, info: Info, request: Request) -> None:
        self.root, self.info, self._request = root, info, request
        self.episodes = [(typed(row, Listed, where), row) for where, row in self._episode_rows()]
        self.tasks = self._tasks()

    def rows(self, index: int, facts: Mapping[str, Any]) -> tuple[Table, range]:
        table = Table(self._request.folder, self._path(self.info.data_path, **self._fields(index)))
        return table, range(len(table))

    def clip(self, index: int, facts: Mapping[str, Any], key: str) -> Clip:
        path = self._path(self.info.video_path, video_key=key, **self._fields(index))
        return Clip(video := self._request.video(path), 0, len(video))

    def _episode_rows(self) -> Iterator[tuple[str, Any]]:
        return self._request.json(self.root / "meta/episodes.jsonl").lines()

    def _tasks(self) -> dict[int, str]:
        lines = self._request.json(self.root / "meta/tasks.jsonl").lines()
        tasks = (typed(row, _Task, where) for where, row in lines)
        return {task.task_index: task.task for task in tasks}

    def _fields(self, index: int) -> dict[str, int]:
        return {"episode_index": index, "episode_chunk": index // (self.info.chunks_size or 1000)}

    def _path(self, template: str | None, **values: Any) -> Path:
        """`str.format` would let a template read attributes, or pad a number to gigabytes."""
        text = ""
        for literal, field, width, _ in string.Formatter().parse(template or "{}"):
            if field is not None and not (field in values and _WIDTH.fullmatch(width or "")):
                raise InputError(f"meta/info.json has a path that cannot be filled in: {template}")
            text += literal + ("" if field is None else format(values[field], width or ""))
        return self.root / text.replace("\\", "/")


class _Task(msgspec.Struct):
    task_index: int
    task: str


class Version3(Version2):
    """Episodes share files, so the last few are kept at hand."""

    def __init__(self, root: Path, info: Info, request: Request) -> None:
        self._table = lru_cache(maxsize=2)(self._indexed)
        self._video = lru_cache(maxsize=len(info.features))(request.video)
        super().__init__(root, info, request)

    def rows(self, index: int, facts: Mapping[str, Any]) -> tuple[Table, range]:
        table, runs = self._table(self._path(self.info.data_path, **_file_of(facts, "data")))
        if index not in runs:
            raise InputError(f"{table.name} has none of its rows")
        return table, runs[index]

    def clip(self, index: int, facts: Mapping[str, Any], key: str) -> Clip:
        place = _file_of(facts, f"videos/{key}")
        video = self._video(self._path(self.info.video_path, video_key=key, **place))
        # Half a frame early, so that rounding cannot move an edge.
        times = (_fact(facts, f"videos/{key}/{edge}_timestamp", float) for edge in ("from", "to"))
        start, stop = (video.frames_before(time - 0.5 / self.info.fps) for time in times)
        return Clip(video, start, stop)

    def _indexed(self, path: Path) -> tuple[Table, dict[Any, range]]:
        return (table := Table(self._request.folder, path)), table.runs("episode_index")

    def _episode_rows(self) -> Iterator[tuple[str, Any]]:
        folder = self._request.folder
        if not (paths := folder.below(self.root / "meta/episodes", ".parquet")):
            raise InputError(f"{folder.label(self.root / 'meta/episodes')} is missing")
        for path in paths:
            with self._request.skipping(folder.label(path)):
                table = Table(folder, path)
                names = [name for name in table.schema.names if not name.startswith("stats")]
                yield from ((table.name, row) for row in table.read(names).to_pylist())

    def _tasks(self) -> dict[int, str]:
        table = Table(self._request.folder, self.root / "meta/tasks.parquet")
        # The texts are a pandas index, which has a name only in some releases.
        text = "task" if "task" in table.schema.names else "__index_level_0__"
        return dict(zip(*table.read(["task_index", text]).to_pydict().values(), strict=True))


def _file_of(facts: Mapping[str, Any], kind: str) -> dict[str, Any]:
    return {name: _fact(facts, f"{kind}/{name}", int) for name in ("chunk_index", "file_index")}


def _fact(facts: Mapping[str, Any], name: str, kind: type) -> Any:
    return typed(facts.get(name), kind, f"its {name} in meta/episodes")


def layout_of(root: Path, request: Request) -> Version2:
    file = request.json(root / "meta/info.json")
    given = file.whole()
    version = str(given.get("codebase_version") if isinstance(given, dict) else None)
    if not (layout := {"v2.": Version2, "v3.": Version3}.get(version[:3])):
        raise InputError(
            f"{file.name} has the version {version}, and only v2.0, v2.1 and v3.0 can be read. "
            "Convert it with LeRobot"
        )
    return layout(root, typed(given, Info, file.name), request)
