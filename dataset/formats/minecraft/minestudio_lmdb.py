"""MineStudio's datasets: ROOT/KIND/part-N, each an LMDB of chunks. Action i follows frame i."""

import io
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice, repeat
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from demoreel.dataset.format.journal import Row
from demoreel.dataset.formats.importing.episode_arrays import id_from
from demoreel.dataset.formats.importing.files.folder import SourceFolder, cut_short, reading
from demoreel.dataset.formats.importing.files.pickles import plain_pickle
from demoreel.dataset.formats.importing.files.text import number, typed
from demoreel.dataset.formats.importing.files.video import VideoFile
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.formats.minecraft.episode import NO_SCREENS, minecraft_episode
from demoreel.dataset.writing.footage import Footage, joined
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError
from demoreel.schemas.places import Count
from demoreel.schemas.plain import to_json, to_plain
from demoreel.sim.minecraft import keys, minestudio
from demoreel.sim.minecraft.scheme import HOTBAR_SLOTS
from demoreel.sim.minecraft.spaces import GAME, INVENTORY, OTHER_SCREEN

# Maps a folder's name to the kind of data in it.
_KINDS = {"action": "action", "image": "image", "video": "image"}
_KINDS |= {"meta_info": "meta_info", "contractor_info": "meta_info"}
_STATE = np.dtype([("ui_mode", int), ("slot", int), ("location", float, 5)])


class _ChunkListing(msgspec.Struct):
    episode: str
    episode_idx: Count
    num_frames: Count


@dataclass(frozen=True)
class _Chunks:
    """One kind of data of one episode."""

    folder: SourceFolder
    path: Path
    size: int
    listed: _ChunkListing

    def __len__(self) -> int:
        return self.listed.num_frames

    def __iter__(self) -> Iterator[tuple[str, bytes]]:
        """Yield the name and the bytes of each chunk."""
        for start in range(0, len(self), self.size):
            key = str((self.listed.episode_idx, start))
            name = f"chunk {key} of {self.folder.label(self.path)}"
            # A process may open a database only once, so close it before each yield.
            with _database(self.folder, self.path) as database:
                data = _value(database, key, name)
            yield name, data

    def rows(self) -> Iterator[Mapping[str, Any]]:
        """Yield the rows of pickled chunks, which are lists of rows or dicts of columns."""
        for name, data in self:
            rows = plain_pickle(data, name)
            if isinstance(rows, dict):
                with reading(name):
                    columns = [np.asarray(column).tolist() for column in rows.values()]
                    rows = [dict(zip(rows, row, strict=True)) for row in zip(*columns, strict=True)]
            if len(rows := typed(rows, list[dict[str, Any]], name)) != self.size:
                raise InputError(f"{name} has {len(rows):,} rows, not {self.size:,}")
            yield from rows


def find(folder: SourceFolder) -> list[Path]:
    parts = (path.relative_to(folder.root) for path in folder.named("data.mdb"))
    kinds = (part.parent.parent for part in parts)
    return sorted({folder.root / kind.parent for kind in kinds if kind.name.lower() in _KINDS})


def recordings(root: Path, request: ImportRequest) -> list[FoundEpisode]:
    folder = request.folder
    episodes: dict[str, dict[str, _Chunks]] = {}
    _lmdb()
    parts = [path for path in folder.below(root, ".mdb") if path.stem.lower() == "data"]
    for path in parts:
        place = path.relative_to(root).parts[0]
        if not (kind := _KINDS.get(place.lower())):
            request.note(f"{folder.label(root / place)} is left out: a store has no place for it.")
        elif request.with_video or kind != "image":
            with request.skipping(folder.label(path)):
                for chunks in _listing(folder, path):
                    episodes.setdefault(chunks.listed.episode, {})[kind] = chunks
    has_infos = any(_KINDS.get(p.relative_to(root).parts[0].lower()) == "meta_info" for p in parts)
    return [
        FoundEpisode.of(
            request.episode_label(root, name), partial(_read, name, kinds, has_infos, request)
        )
        for name, kinds in episodes.items()
    ]


def _lmdb() -> Any:
    try:
        import lmdb
    except ImportError as error:
        raise InputError(
            "MineStudio's datasets need the package lmdb. Install it with: pip install lmdb"
        ) from error
    return lmdb


@contextmanager
def _database(folder: SourceFolder, path: Path) -> Iterator[Any]:
    lmdb, name = _lmdb(), folder.label(path)
    with (
        folder.open(path) as file,
        reading(name, "Copy it again", lmdb.Error),
        lmdb.open(str(file.name), subdir=False, readonly=True, lock=False) as database,
    ):
        # The file is memory-mapped, so reading past its end would kill the process.
        if (database.info()["last_pgno"] + 1) * database.stat()["psize"] > file.seek(0, 2):
            raise cut_short(name)
        with database.begin() as transaction:
            yield transaction


def _value(database: Any, key: str, name: str) -> bytes:
    if (value := database.get(key.encode())) is None:
        raise InputError(f"{name} is missing. Its conversion may not have finished")
    return bytes(value)


def _listing(folder: SourceFolder, path: Path) -> list[_Chunks]:
    def fact(key: str, kind: Any) -> Any:
        name = f"{key} of {folder.label(path)}"
        return typed(plain_pickle(_value(database, key, name), name), kind, name)

    with _database(folder, path) as database:
        size = fact("__chunk_size__", Annotated[int, msgspec.Meta(gt=0)])
        return [
            _Chunks(folder, path, size, one) for one in fact("__chunk_infos__", list[_ChunkListing])
        ]


@contextmanager
def _read(
    name: str, kinds: Mapping[str, _Chunks], has_infos: bool, request: ImportRequest
) -> Iterator[SourceEpisode]:
    for kind in {"action", *["meta_info"] * has_infos} - kinds.keys():
        raise InputError(f"its part of {kind}/ is missing")
    if request.with_video and "image" not in kinds:
        raise request.lacks_video("its part of image/")
    actions, infos = kinds["action"], kinds.get("meta_info")
    table, notes = minestudio.action_table(actions.rows(), "it"), []
    for kind, chunks in kinds.items():
        # Only whole chunks are kept, so one frame more in the source can make one chunk more.
        if kind == "image" and len(chunks) == len(table) + chunks.size:
            notes.append("its video has a chunk more than its actions, so its last was left out")
        elif len(chunks) != len(table):
            raise InputError(f"it has {len(table):,} actions, but {len(chunks):,} rows in {kind}/")
    if infos:
        states = np.fromiter(map(_state, infos.rows()), _STATE)
        known = {key: states[key] for key in _STATE.names or ()}
        play = minestudio.play_of(table, **known, may_type=True)  # These are VPT's contractors.
        notes += _drop_late_slots(play) + _unlabelled_closings(play)
    else:
        request.note(NO_SCREENS)
        play = minestudio.play_of(table)
    record = EpisodeRecord(
        id=id_from(["minestudio-lmdb", name, table.tobytes()]),
        imported_from="minestudio",
        lacks_final_observation=True,
        metadata={"source_name": to_plain(name)},
    )
    footage = _footage(kinds["image"], len(table), request) if request.with_video else None
    sources = [request.player()] * len(table)
    yield minecraft_episode(record, play, footage, _extras(actions, infos), sources, notes)


def _state(info: Mapping[str, Any]) -> tuple[Any, ...]:
    screen = INVENTORY if info.get("isGuiInventory") else OTHER_SCREEN
    slot = number(info.get("hotbar"), int)
    location = (number(info.get(key), float) for key in ("xpos", "ypos", "zpos", "yaw", "pitch"))
    return (
        screen if info.get("isGuiOpen") else GAME,
        slot if slot in range(HOTBAR_SLOTS) else -1,
        tuple(math.nan if value is None else value for value in location),
    )


def _drop_late_slots(play: keys.Play) -> list[str]:
    """Remove the slot keys that MineStudio's converter adds a step after the wheel has turned."""
    dropped = 0
    for slot, key in enumerate(keys.SLOT_KEYS):
        late = play.pressed[key] & (play.slot == slot) & ~play.in_screen
        play.pressed[key][late] = False
        dropped += int(late.sum())
    moved = f"presses of the slot that was selected already ({dropped:,}) are not labels"
    return [f"{moved}. The step that changed the slot has the label"] * bool(dropped)


def _unlabelled_closings(play: keys.Play) -> list[str]:
    """Report screens that close with no key. The converter may have dropped that step as idle."""
    closings = play.in_screen[:-1] & ~play.in_screen[1:]
    count = int((closings & ~(play.down["inventory"] | play.down["ESC"])[:-1]).sum())
    return [f"screens that close with no key ({count:,}) have no label for that"] * bool(count)


def _footage(chunks: _Chunks, count: int, request: ImportRequest) -> Footage | None:
    """Join the chunks, each of which is a short video."""

    def parts() -> Iterator[Footage]:
        for name, data in islice(chunks, count // chunks.size):
            video = VideoFile(name, partial(io.BytesIO, data), request.resize)
            if len(video) != chunks.size:
                raise InputError(f"{name} differs from the others in its length or size")
            yield video.footage(0, len(video))

    first = next(parts(), None)
    return joined(first, parts, count) if first else None


def _extras(actions: _Chunks, infos: _Chunks | None) -> Iterator[Row]:
    given = infos.rows() if infos else repeat({})
    for action, info in zip(actions.rows(), islice(given, len(actions)), strict=True):
        kept = {**info, **minestudio.unfitting(action)}
        yield {"info": to_json(kept) if kept else None}
