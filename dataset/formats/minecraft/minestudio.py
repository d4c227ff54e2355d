"""Reads what MineStudio's RecordCallback writes: NAME.mp4, NAME_action.json and NAME_info.json.

If recording began at a reset, the actions start with {} for the first frame. Otherwise they start
after that frame. If a key stopped the recording, the frame after the last action was not kept.

The recorder does not copy an info, and the sim writes the next step's state into the same dict. So
the game's state in an info belongs to the next frame, and the first frame's state is lost.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice, pairwise, repeat
from pathlib import Path
from typing import Any

import numpy as np

from demoreel.dataset.format.journal import Row
from demoreel.dataset.formats.importing.episode_arrays import id_from
from demoreel.dataset.formats.importing.files.folder import SourceFolder
from demoreel.dataset.formats.importing.files.text import JsonFile
from demoreel.dataset.formats.importing.files.video import fitted
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.formats.minecraft.alignment import check_turns
from demoreel.dataset.formats.minecraft.episode import NO_SCREENS, minecraft_episode
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.schemas.columns import ControlSource
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError
from demoreel.schemas.plain import to_json, to_plain
from demoreel.sim.minecraft import minestudio

Infos = Iterator[dict[str, Any]]

_ACTIONS, _INFOS = "_action.json", "_info.json"
_VIDEO = re.compile(r"episode_\d{1,5}\.mp4", re.IGNORECASE)
_STATE = np.dtype([("ui_mode", np.int64), ("switch", "i1"), ("location", float, 5)])
_SWITCHES: tuple[ControlSource | None, ...] = (None, "human", "agent")  # As in PlayCallback.
_OF_CALLBACKS = ("message", "switch", "taken_action", "R")  # The sim does not overwrite these keys.


def find(folder: SourceFolder) -> list[Path]:
    """List each recording's file of actions, even if only the video exists."""
    found = {
        path.with_name(path.name[: -len(_ACTIONS)]): path
        for path in folder.paths
        if path.name.lower().endswith(_ACTIONS)
    }
    for path in folder.paths:
        if _VIDEO.fullmatch(path.name) and not folder.has(path.with_suffix(".jsonl")):
            found.setdefault(path.with_suffix(""), path.with_name(path.stem + _ACTIONS))
    return sorted(found.values())


def recordings(path: Path, request: ImportRequest) -> list[FoundEpisode]:
    return [FoundEpisode.of(request.folder.label(path), partial(_read, path, request))]


@contextmanager
def _read(path: Path, request: ImportRequest) -> Iterator[SourceEpisode]:
    stem, actions = path.name[: -len(_ACTIONS)], request.json(path)
    if not request.folder.has(path):
        raise InputError("it is missing. RecordCallback writes it if given record_actions=True")
    table = minestudio.action_table(_actions(actions), actions.name)
    steps, notes = len(table), list[str]()
    infos = request.json(own) if request.folder.has(own := path.with_name(stem + _INFOS)) else None
    states, read_infos = _aligned(infos, table) if infos else (None, partial(repeat, {}))
    video = request.video(path.with_name(f"{stem}.mp4")) if request.with_video else None
    has_last_frame = video is not None and len(video) > steps
    seen = steps + has_last_frame if states is None else len(states)
    if infos and seen not in (steps, steps + 1):
        raise InputError(f"it has {steps:,} actions, but {infos.name} has {seen:,} infos")
    footage = None
    if video:
        notes += fitted(video.name, len(video), seen)
        footage = video.footage(0, seen)
    if seen == steps and (video or infos):
        notes.append("there is no frame after the last action, as when a key stops the recorder")
    if states is None:
        request.note(NO_SCREENS)
        play = minestudio.play_of(table)
    else:
        play = minestudio.play_of(table, ui_mode=states["ui_mode"], location=states["location"])
    # Different runs can have the same actions, and all are called episode_0 and so on.
    seen_in = footage.content if footage else stem.lower()
    record = EpisodeRecord(
        id=id_from(["minestudio", table.tobytes(), seen_in, play.location]),
        imported_from="minestudio",
        lacks_final_observation=seen == steps,
        metadata={"source_name": to_plain(stem)},
    )
    sources = _sources(states, steps, request)
    notes += _disown_handovers(sources, table)
    yield minecraft_episode(
        record, play, footage, _extras(actions, read_infos(), seen), sources, notes
    )


def _actions(file: JsonFile) -> Iterator[dict[str, Any]]:
    items = file.items()
    return chain(filter(None, islice(items, 1)), items)


def _aligned(infos: JsonFile, table: Any) -> tuple[Any, Callable[[], Infos]]:
    """Return the state at each frame, and a function that reads the infos, aligned with frames."""

    def put_back() -> Infos:
        for before, info in pairwise(chain([{}], infos.items())):
            of_game = {key: value for key, value in before.items() if key not in _OF_CALLBACKS}
            yield of_game | {key: info[key] for key in _OF_CALLBACKS if key in info}

    def turns_agreeing(states: Any) -> int:
        known = {key: states[key] for key in ("ui_mode", "location")}
        return check_turns(minestudio.play_of(table, **known)).agreeing

    as_written = np.fromiter(map(_state, infos.items()), _STATE)
    message = next(infos.items(), {}).get("message")
    is_recorders = isinstance(message, dict) and "RecordCallback" in message
    if not is_recorders or len(as_written) - len(table) not in (0, 1):
        return as_written, infos.items
    moved = np.concatenate([np.array([_state({})], _STATE), as_written[:-1]])
    moved["switch"] = as_written["switch"]
    # If the infos fit the turns better as they are, the recorder was a mended one. Shifting always
    # loses the first turn, hence the margin of 1.
    is_mended = turns_agreeing(as_written) > turns_agreeing(moved) + 1
    return (as_written, infos.items) if is_mended else (moved, put_back)


def _state(info: Mapping[str, Any]) -> tuple[Any, ...]:
    switch = _SWITCHES.index(info["switch"]) if info.get("switch") in _SWITCHES[1:] else 0
    return minestudio.ui_mode_in(info), switch, minestudio.location_in(info)


def _sources(states: Any, steps: int, request: ImportRequest) -> list[ControlSource | None]:
    """List who played each step. If PlayCallback ran first, the next info names the player."""
    switches = [] if states is None else states["switch"].tolist()
    if len(switches) == steps:  # The key that stops the recorder does not hand over control.
        switches += switches[-1:]
    return [_SWITCHES[at] or request.player() for at in switches[1:] or [0] * steps]


def _disown_handovers(sources: list[ControlSource | None], table: Any) -> list[str]:
    """Clear the player of the two doubtful steps at each change of player.

    PlayCallback's key gives the previous step the new player's name, and adds an idle step. A
    program can also hand over control, with neither effect, and the files do not tell the two cases
    apart.
    """
    is_idle = ~(table["down"].any(axis=1) | table["camera"].any(axis=1))
    changes = (at for at in range(1, len(sources) - 1) if sources[at] != sources[at - 1])
    doubtful = [at for at in changes if is_idle[at + 1]]
    for at in doubtful:
        sources[at : at + 2] = None, None
    told = f"at changes of player ({len(doubtful):,}), two steps may be either's, so are nobody's"
    return [told] * bool(doubtful)


def _extras(actions: JsonFile, given: Infos, seen: int) -> Iterator[Row]:
    for info, action in islice(zip(given, chain(_actions(actions), [{}]), strict=False), seen):
        # With frame_type="obs", each info also holds its whole frame.
        kept = {key: value for key, value in info.items() if key != "pov"}
        kept |= minestudio.unfitting(action)
        yield {"info": to_json(kept) if kept else None}
