"""Where a LeRobot dataset keeps each episode, in version 2 and in version 3."""

import re
import string
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import msgspec

from demoreel.dataset.formats.importing.files.parquet import Table
from demoreel.dataset.formats.importing.files.text import typed
from demoreel.dataset.formats.importing.files.video import VideoFile
from demoreel.dataset.formats.importing.request import ImportRequest
from demoreel.dataset.formats.lerobot.source_rows import EpisodeRows, TableBlock
from demoreel.schemas.errors import InputError
from demoreel.schemas.places import Count

_CHUNK = ("episode_chunk", "chunk_index", "chunk_id", "chunk")
_BLOCK_ROWS = 2048
_WIDTH = re.compile(r"(0?\d{1,2})?d?")


class LeRobotFeature(msgspec.Struct):
    dtype: str
    shape: tuple[Count, ...] | None = None
    names: Any = None
    info: dict[str, Any] | None = None
    video_info: dict[str, Any] | None = None  # Older releases' name for `info`.

    @property
    def settings(self) -> dict[str, Any]:
        return (self.video_info or {}) | (self.info or {})

    @property
    def is_picture(self) -> bool:
        return self.dtype in ("video", "image")

    @property
    def is_depth(self) -> bool:
        flags = (self.settings.get(key) for key in ("is_depth_map", "video.is_depth_map"))
        return self.is_picture and True in flags


class InfoFile(msgspec.Struct):
    codebase_version: str
    fps: Annotated[float, msgspec.Meta(gt=0, le=10**6)]
    features: dict[str, LeRobotFeature]
    data_path: str
    video_path: str | None = None
    chunks_size: Annotated[int, msgspec.Meta(gt=0)] | None = None
    robot_type: Any = None
    total_episodes: Count | None = None
    splits: Any = None


class ListedEpisode(msgspec.Struct):
    episode_index: Count
    length: Count | None = None


# A video, the episode's first frame in it, and the frame count if no other episode shares it.
Clip = tuple[VideoFile, int, int | None]


class Version2:
    """Reads version 2, in which each episode has files of its own."""

    def __init__(self, root: Path, info: InfoFile, request: ImportRequest) -> None:
        self.root, self.info, self._request = root, info, request
        self._pictures = [name for name, feature in info.features.items() if feature.is_picture]
        self.episodes = [
            (typed(row, ListedEpisode, where), row) for where, row in self._episode_rows()
        ]
        self.tasks, self.subtasks = self._texts("task"), self._texts("subtask")

    def rows(self, index: int, facts: Mapping[str, Any]) -> EpisodeRows:
        table = Table(self._request.folder, self._path(self.info.data_path, **self._fields(index)))
        return EpisodeRows(TableBlock(table, range(len(table)), self._pictures), range(len(table)))

    def clip(self, index: int, facts: Mapping[str, Any], key: str) -> Clip:
        path = self._path(self.info.video_path, **_named(key), **self._fields(index))
        return (video := self._request.video(path)), 0, len(video)

    def _episode_rows(self) -> Iterator[tuple[str, Any]]:
        return self._request.json(self.root / "meta/episodes.jsonl").lines()

    def _texts(self, kind: str) -> dict[int, Any]:
        """Map numbers to the texts of the tasks or of the subtasks. Either list may be missing."""
        folder, stem = self._request.folder, self.root / f"meta/{kind}s"
        if folder.has(path := stem.with_suffix(".parquet")):
            table = Table(folder, path)
            # The texts are a pandas index, which has a name only in some releases.
            text = kind if kind in table.schema.names else "__index_level_0__"
            return dict(zip(*table.read([f"{kind}_index", text]).to_pydict().values(), strict=True))
        lines = (
            self._request.json(path).lines()
            if folder.has(path := stem.with_suffix(".jsonl"))
            else ()
        )
        rows = ((where, typed(row, dict[str, Any], where)) for where, row in lines)
        return {typed(row.get(f"{kind}_index"), int, where): row.get(kind) for where, row in rows}

    def _fields(self, index: int) -> dict[str, int]:
        chunk = index // (self.info.chunks_size or 1000)
        numbered = dict.fromkeys(("episode_index", "episode_id", "file_index"), index)
        return numbered | dict.fromkeys(_CHUNK, chunk)

    def _path(self, template: str | None, **values: Any) -> Path:
        """Fill in a path template. `str.format` could read attributes, or pad to gigabytes."""
        text = ""
        for literal, field, width, _ in string.Formatter().parse(template or "{}"):
            if field is not None and not (field in values and _WIDTH.fullmatch(width or "")):
                raise InputError(f"meta/info.json has a path that cannot be filled in: {template}")
            text += literal + ("" if field is None else format(values[field], width or ""))
        return self.root / text.replace("\\", "/")


class Version3(Version2):
    """Reads version 3, in which episodes share files. The last few files stay open."""

    def __init__(self, root: Path, info: InfoFile, request: ImportRequest) -> None:
        self._table = lru_cache(maxsize=2)(self._indexed)
        self._video = lru_cache(maxsize=len(info.features))(request.video)
        self._block: TableBlock | None = None
        super().__init__(root, info, request)

    def rows(self, index: int, facts: Mapping[str, Any]) -> EpisodeRows:
        table, runs = self._table(
            *_file_of(facts, "data"), index * ("{episode_i" in self.info.data_path)
        )
        if index not in runs:
            raise InputError(f"{table.name} has none of its rows")
        own, block = runs[index], self._block
        if not (
            block and block.table is table and own.start in block.rows and own[-1] in block.rows
        ):
            stop = min(max(own.start + _BLOCK_ROWS, own.stop), len(table))
            block = self._block = TableBlock(table, range(own.start, stop), self._pictures)
        return EpisodeRows(block, own)

    def clip(self, index: int, facts: Mapping[str, Any], key: str) -> Clip:
        """Find an episode's video. Like LeRobot, we ignore the unreliable `to_timestamp`."""
        place = self._place(*_file_of(facts, f"videos/{key}"), index)
        video = self._video(self._path(self.info.video_path, **_named(key), **place))
        start = _fact(facts, f"videos/{key}/from_timestamp", float)
        # Half a frame early, so that rounding cannot move the edge.
        return video, video.frames_before(start - 0.5 / self.info.fps), None

    def _place(self, chunk: int, file: int, episode: int) -> dict[str, int]:
        return self._fields(episode) | dict.fromkeys(_CHUNK, chunk) | {"file_index": file}

    def _indexed(self, *place: int) -> tuple[Table, dict[Any, range]]:
        path = self._path(self.info.data_path, **self._place(*place))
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


def _named(key: str) -> dict[str, str]:
    return dict.fromkeys(("video_key", "image_key", "camera_key", "key"), key)


def _file_of(facts: Mapping[str, Any], kind: str) -> tuple[int, int]:
    return _fact(facts, f"{kind}/chunk_index", int), _fact(facts, f"{kind}/file_index", int)


def _fact(facts: Mapping[str, Any], name: str, kind: type) -> Any:
    return typed(facts.get(name), kind, f"its {name} in meta/episodes")


def layout_of(root: Path, request: ImportRequest) -> Version2:
    file = request.json(root / "meta/info.json")
    given = file.whole()
    if isinstance(given, dict) and (kind := given.get("storage_format") or "lerobot") != "lerobot":
        raise InputError(
            f"it is kept as {str(kind).title()}, which is not read. Import the LeRobot dataset "
            "that it was converted from"
        )
    version = str(given.get("codebase_version") if isinstance(given, dict) else None)
    if not (layout := {"v2.": Version2, "v3.": Version3}.get(version[:3])):
        raise InputError(
            f"{file.name} has the version {version}, and only v2.0, v2.1 and v3.0 can be read. "
            "Convert it with LeRobot"
        )
    return layout(root, typed(given, InfoFile, file.name), request)
