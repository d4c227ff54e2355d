"""MineRL v0: a folder for each episode, with rendered.npz, metadata.json and recording.mp4."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from demoreel.dataset.format.journal import Ending
from demoreel.dataset.formats.exporting.names import plain_names
from demoreel.dataset.formats.importing.episode_arrays import id_from
from demoreel.dataset.formats.importing.files.folder import SourceFolder
from demoreel.dataset.formats.importing.files.npz import Slices, npz_arrays, open_npz
from demoreel.dataset.formats.importing.files.text import number, typed
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.formats.minecraft.episode import minecraft_episode
from demoreel.dataset.writing.footage import Footage
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError
from demoreel.schemas.infos import success_of
from demoreel.schemas.plain import to_json, to_plain
from demoreel.sim.minecraft import minestudio

_KEY = re.compile(r"(action|observation)[$_](.+)")  # Releases before 0.3 have the underscore.
_CHOICES = ("craft", "nearbyCraft", "nearbySmelt", "place", "equip")


def find(folder: SourceFolder) -> list[Path]:
    return sorted(path.parent for path in folder.named("rendered.npz"))


def recordings(root: Path, request: ImportRequest) -> list[FoundEpisode]:
    return [FoundEpisode.of(request.folder.label(root), partial(_read, root, request))]


@contextmanager
def _read(root: Path, request: ImportRequest) -> Iterator[SourceEpisode]:
    file = request.json(root / "metadata.json")
    said = typed(file.whole(), dict[str, Any], file.name)
    with open_npz(request.folder, root / "rendered.npz") as archive:
        arrays = {key: Slices(array)[:] for key, array in npz_arrays(archive).items()}
    rewards, parts = arrays["reward"].ravel(), {"action": {}, "observation": dict[str, Any]()}
    for key, rows in arrays.items():
        if match := _KEY.fullmatch(key):
            parts[match[1]][match[2]] = rows
    if "vector" in parts["action"]:
        raise InputError(
            "its actions are obfuscated, so they cannot be read as controls. Download the version "
            "without VectorObf"
        )
    steps = len(rewards)
    for kind, count in (("action", steps), ("observation", steps + 1)):
        for key in (key for key, rows in parts[kind].items() if len(rows) != count):
            raise InputError(
                f"its {kind} {key} does not have the {count:,} rows that its rewards need"
            )
    actions = [_action(parts["action"], step) for step in range(steps)]
    table = minestudio.action_table(actions, "it")
    if any(key in parts["action"] for key in _CHOICES):
        request.note(
            "Crafting, placing and equipping are no controls. They are in each step's info."
        )
    texts = {key: rows for key, rows in parts["observation"].items() if rows.dtype.kind in "SU"}
    counts = {key: rows for key, rows in parts["observation"].items() if key not in texts}
    infos = (
        {key: rows[step].item() for key, rows in texts.items()} | minestudio.unfitting(action)
        for step, action in enumerate([*actions, {}])
    )
    record = EpisodeRecord(
        id=id_from(["minerl", root.name, table.tobytes(), rewards]),
        imported_from="minerl",
        task=task if (task := root.parent.name).startswith("MineRL") else None,
        metadata=to_plain({**said, "source_name": root.name}),
    )
    episode = minecraft_episode(
        record,
        minestudio.play_of(table),
        _footage(root, request, said, steps + 1) if request.with_video else None,
        ({"info": to_json(info) if info else None} for info in infos),
        [request.played_by or "human"] * steps,
        [],
        dict(zip(plain_names(counts), counts.values(), strict=True)),
        ({"rewards": reward} for reward in rewards),
    )
    yield replace(episode, ending=Ending("truncated", success_of(said)))


def _action(columns: dict[str, Any], step: int) -> dict[str, Any]:
    return {
        key: rows[step] if rows.ndim > 1 else rows[step].item()
        for key, rows in columns.items()
        if not np.array_equal(rows[step], "none")
    }


def _footage(root: Path, request: ImportRequest, said: dict[str, Any], count: int) -> Footage:
    """Read the frames, counting back from the last. The video has extra frames at its start."""
    video = request.video(root / "recording.mp4")
    stop = number(said.get("true_video_frame_count"), int) or len(video)
    if not count <= stop <= len(video):
        raise InputError(
            f"{video.name} has {len(video):,} frames, but its metadata says {stop:,}, and "
            f"{count:,} are needed. Copy it again"
        )
    return video.footage(stop - count, stop)
