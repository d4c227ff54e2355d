"""OpenAI's VPT contractor data: a .jsonl and an .mp4 a segment, where line i goes with frame i."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.format.journal import Row
from demoreel.dataset.formats.importing.episode_arrays import id_from
from demoreel.dataset.formats.importing.files.folder import SourceFolder
from demoreel.dataset.formats.importing.files.text import JsonFile, typed
from demoreel.dataset.formats.importing.files.video import fitted
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.formats.minecraft.episode import minecraft_episode
from demoreel.dataset.formats.minecraft.statistics import GameStatistics
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError
from demoreel.schemas.places import Count
from demoreel.schemas.plain import to_json, to_plain
from demoreel.sim.minecraft import keys
from demoreel.sim.minecraft.scheme import DEGREES_PER_PIXEL, HOTBAR_SLOTS
from demoreel.sim.minecraft.spaces import GAME, INVENTORY, OTHER_SCREEN

_NAME = re.compile(r"(?P<alias>.+)-[0-9a-f]{12}-\d{8}-\d{6}", re.IGNORECASE)
_WINDOW_PIXELS = 2  # Window pixels for each pixel of the 640x360 frame.
_FEWEST_MOVES = 5
_KEYBOARD = {
    "w": "forward",
    "s": "back",
    "a": "left",
    "d": "right",
    "space": "jump",
    "left.control": "sprint",
    "left.shift": "sneak",
    "e": "inventory",
    "q": "drop",
    "escape": "ESC",
    **{key[-1]: key for key in keys.SLOT_KEYS},
}
_BITS: dict[str | int, int] = {
    **{f"key.keyboard.{key}": 1 << keys.KEYS.index(name) for key, name in _KEYBOARD.items()},
    **{button: 1 << keys.KEYS.index(name) for button, name in enumerate(("attack", "use"))},
}
# The fields of a line from which the controls are made.
_SUMMARY = np.dtype(
    [
        *((name, "<i8") for name in ("down", "new", "ui_mode", "slot", "tick")),
        *((name, "<f8") for name in ("x", "dx", "dy", "wheel", "milli")),
        ("location", "<f8", 5),
    ]
)


class _Mouse(msgspec.Struct, rename="camel"):
    x: float | None = None
    dx: float | None = None
    dy: float | None = None
    dwheel: float | None = None
    buttons: list[int] | None = None
    new_buttons: list[int] | None = None


class _Keyboard(msgspec.Struct, rename="camel"):
    keys: list[str] | None = None
    new_keys: list[str] | None = None


class _Line(msgspec.Struct, rename="camel"):
    mouse: _Mouse | None = None
    keyboard: _Keyboard | None = None
    is_gui_open: bool | None = None
    is_gui_inventory: bool | None = None
    hotbar: Annotated[int, msgspec.Meta(ge=0, lt=HOTBAR_SLOTS)] | None = None
    xpos: float | None = None
    ypos: float | None = None
    zpos: float | None = None
    yaw: float | None = None
    pitch: float | None = None
    tick: Count | None = None
    milli: float | None = None


def find(folder: SourceFolder) -> list[Path]:
    """List each segment's .jsonl path, even if only the video exists."""
    lines = {path.with_suffix(""): path for path in folder.below(folder.root, ".jsonl")}
    videos = {path.with_suffix("") for path in folder.below(folder.root, ".mp4")}
    stems = {stem for stem, path in lines.items() if _is_segment(folder, path, videos)}
    # A video of any name counts as a segment if its folder has other segments.
    places = {stem.parent for stem in stems}
    alone = (s for s in videos - lines.keys() if not _apart(folder, s.name, ".jsonl"))
    stems |= {stem for stem in alone if _NAME.match(stem.name) or stem.parent in places}
    return [lines.get(stem) or Path(f"{stem}.jsonl") for stem in sorted(stems)]


def _apart(folder: SourceFolder, stem: str, suffix: str) -> Path | None:
    """Find a segment's other file in any folder. Only contractors' file names are surely unique."""
    return next(iter(folder.named(stem + suffix)), None) if _NAME.match(stem) else None


def _is_segment(folder: SourceFolder, path: Path, videos: set[Path]) -> bool:
    if _NAME.match(path.stem):
        return True
    with suppress(InputError):
        for _, line in islice(JsonFile(folder, path).lines(), 1):
            return _is_line(line)
    return path.with_suffix("") in videos


def _is_line(line: Any) -> bool:
    return isinstance(line, dict) and not line.keys().isdisjoint(("mouse", "keyboard", "isGuiOpen"))


def recordings(path: Path, request: ImportRequest) -> list[FoundEpisode]:
    return [FoundEpisode.of(request.folder.label(path), partial(_read, path, request))]


@contextmanager
def _read(path: Path, request: ImportRequest) -> Iterator[SourceEpisode]:
    file = request.json(path)
    statistics = GameStatistics()
    lines = np.fromiter(
        (_summary(line, where, statistics) for where, line in file.lines()), _SUMMARY
    )
    if not len(lines):
        raise InputError(f"{file.name} is empty. Copy it again")
    notes, footage = list[str](), None
    if request.with_video:
        beside = path.with_suffix(".mp4")
        apart = None if request.folder.has(beside) else _apart(request.folder, path.stem, ".mp4")
        video = request.video(apart or beside)
        notes += fitted(video.name, len(video), len(lines))
        footage = video.footage(0, len(lines))
    source, named = request.played_by or "human", _NAME.match(path.stem)
    started = float(lines["milli"][0]) / 1000
    record = EpisodeRecord(
        id=id_from(["vpt", lines.tobytes()]),
        started_at=started if math.isfinite(started) else None,
        human=to_plain(named["alias"]) if named and source == "human" else None,
        imported_from="vpt",
        lacks_final_observation=True,
        metadata=to_plain({"source_name": path.stem, **statistics.metadata()}),
    )
    play = _play(lines, notes)
    observed = {} if request.writer.lacks("obs_inventory_ids") else statistics.observed()
    events = (statistics.events.get(step) for step in range(len(lines)))
    results = ({"events": own and to_json(own)} for own in events)
    players, extras = [source] * len(lines), _extras(file, lines)
    yield minecraft_episode(record, play, footage, extras, players, notes, observed, results)


def _summary(given: Any, where: str, statistics: GameStatistics) -> tuple[Any, ...]:
    if not _is_line(given):
        raise InputError(f"{where} has neither a mouse nor a keyboard, so it is not VPT's")
    line = typed(given, _Line, where)
    statistics.add(given)
    mouse, keyboard = line.mouse or _Mouse(), line.keyboard or _Keyboard()
    screen = INVENTORY if line.is_gui_inventory else OTHER_SCREEN
    place = (line.xpos, line.ypos, line.zpos, line.yaw, line.pitch)
    return (
        _bits(keyboard.keys) | _bits(mouse.buttons),
        _bits(keyboard.new_keys) | _bits(mouse.new_buttons),
        screen if line.is_gui_open else GAME,
        -1 if line.hotbar is None else line.hotbar,
        -1 if line.tick is None else line.tick,
        *(_or_nan(mouse.x), mouse.dx or 0, mouse.dy or 0, mouse.dwheel or 0, _or_nan(line.milli)),
        tuple(map(_or_nan, place)),
    )


def _bits(held: list[Any] | None) -> int:
    return sum({_BITS.get(key, 0) for key in held or ()})


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value


def _play(lines: NDArray[Any], notes: list[str]) -> keys.Play:
    down, pressed = {}, {}
    for bit, key in enumerate(keys.KEYS):
        new = lines["new"] >> bit & 1 == 1
        down[key] = (lines["down"] >> bit & 1 == 1) | new
        pressed[key] = keys.presses(down[key]) | new
        pressed[key][0] = new[0]  # The key may have been down since the previous segment.
    if pressed["attack"][0] and not pressed["use"][0]:
        stuck = next(iter(np.flatnonzero(lines["new"][1:] & _BITS[0]) + 1), len(lines))
        down["attack"][:stuck] = pressed["attack"][:stuck] = False
        notes.append(f"the recorder began with attack stuck, so it is off for {stuck:,} steps")
    slots, last = lines["slot"], lines[-1]
    if (slots < 0).all() and lines["wheel"].any():
        notes.append("it does not record the selected slot, so the wheel is kept only in info")
    # The wheel of the last line has no next line to show what it did.
    notches = int(np.sign(last["wheel"])) * (last["ui_mode"] == GAME)
    slots = np.append(slots, (last["slot"] - notches) % HOTBAR_SLOTS)
    pixels = np.stack([lines["dy"], lines["dx"]], axis=1)
    pixels[lines["ui_mode"] != GAME] *= _cursor_scale(lines, notes)
    camera = pixels * DEGREES_PER_PIXEL
    return keys.Play(
        down, pressed, camera, lines["ui_mode"], slots, lines["location"], may_type=True
    )


def _cursor_scale(lines: NDArray[Any], notes: list[str]) -> float:
    """Measure the unit of `dx` in a screen, which varies, against `x`, which is window pixels."""
    in_screen, moved, dx = lines["ui_mode"] != GAME, np.diff(lines["x"]), lines["dx"][:-1]
    counted = in_screen[:-1] & in_screen[1:] & (dx != 0) & np.isfinite(moved) & (moved != 0)
    if counted.sum() < _FEWEST_MOVES:
        return 1
    scale = max(float(np.rint(np.median(moved[counted] / dx[counted]))), 1) / _WINDOW_PIXELS
    if scale != 1:
        notes.append(f"the cursor's moves were scaled by {scale:g}, to agree with its positions")
    return scale


def _extras(file: JsonFile, lines: NDArray[Any]) -> Iterator[Row]:
    times = lines["milli"] / 1000
    for info, tick, time in zip(file.lines_again(), lines["tick"], times, strict=True):
        yield {"tick": None if tick < 0 else tick, "wall_time": time, "info": info}
