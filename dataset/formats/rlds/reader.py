"""A folder with features.json, and TFRecord files in which each record is an episode."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from demoreel.dataset.formats.importing.episode_arrays import EpisodeArrays, instructions
from demoreel.dataset.formats.importing.files.folder import SourceFolder, reading
from demoreel.dataset.formats.importing.origins import side_named
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.formats.importing.slices import observed, take
from demoreel.dataset.formats.rlds.features import RldsFeature, features_in
from demoreel.dataset.formats.rlds.records import example_at, record_offsets
from demoreel.dataset.writing.whole import Arrays
from demoreel.schemas.errors import InputError
from demoreel.schemas.infos import success_of

_FILE = re.compile(r".+-(?P<split>\w+)\.tfrecord-(?P<number>\d+)-of-(?P<count>\d{1,6})")
_INSTRUCTIONS = (
    "language_instruction",
    "observation/natural_language_instruction",
    "observation/language_instruction",
)


def find(folder: SourceFolder) -> list[Path]:
    """List every file of each split, including files that have not been downloaded yet."""
    found = set()
    for path in folder.paths:
        if match := _FILE.fullmatch(path.name):
            before, digits = path.name[: match.start("number")], len(match["number"])
            found.add((path.parent, before, digits, match["count"]))
    return sorted(
        parent / f"{before}{number:0{digits}}-of-{count}"
        for parent, before, digits, count in found
        for number in range(int(count))
    )


def recordings(path: Path, request: ImportRequest) -> list[FoundEpisode]:
    described, label = request.json(path.with_name("features.json")), request.folder.label(path)
    with reading(described.name, "Copy it again", AttributeError):
        features = dict(features_in(described.whole()))
    if not any(key.startswith("steps/") for key in features):
        raise InputError(f"{described.name} has no steps, so this dataset is not RLDS")
    if unread := ", ".join(key for key, feature in features.items() if not feature.is_read):
        request.note(f"These have no one shape or are of another kind, and are left out: {unread}.")
    splits = {
        m["split"]
        for p in request.folder.paths
        if p.parent == path.parent
        if (m := _FILE.fullmatch(p.name))
    }
    match = _FILE.fullmatch(path.name)
    tags = (side_named(match["split"]),) if match and splits != {"train"} else ()
    found: list[FoundEpisode] = []
    with request.folder.open(path) as file, request.skipping(label):
        for offset in record_offsets(file, label):
            read = partial(_read, request, path, offset, features, tags)
            found.append(request.found(request.episode_label(path, len(found)), read))
    return found


def _read(
    request: ImportRequest,
    path: Path,
    offset: int,
    features: Mapping[str, RldsFeature],
    tags: tuple[str, ...],
) -> EpisodeArrays:
    with request.folder.open(path) as file:
        example = example_at(file, offset, request.folder.label(path))
    if not len(example.get("steps/is_first", [True])):
        raise InputError("it has no steps")
    values = {
        key: feature.rows(example[key], key, request.resize)
        for key, feature in features.items()
        if feature.is_read and key in example and (request.with_video or feature.kind != "image")
    }
    steps, about = take(values, "steps"), take(values, "episode_metadata") | values
    metadata = {key: rows[0] for key, rows in about.items() if isinstance(rows, np.ndarray)}
    texts = next((steps.pop(key) for key in _INSTRUCTIONS if key in steps), ())
    seen = observed(request, take(steps, "observation")) or steps.pop("observation", {})
    actions = take(steps, "action") or steps.pop("action", None)
    rewards, ends = steps.pop("reward", None), steps.pop("is_terminal", [False])
    steps = {key: rows for key, rows in steps.items() if key not in ("is_first", "is_last")}
    if _ends_in_observation(actions):
        actions = (
            {k: v[:-1] for k, v in actions.items()} if isinstance(actions, dict) else actions[:-1]
        )
        if rewards is not None:
            rewards, metadata["final_reward"] = rewards[:-1], rewards[-1]
        texts = texts[:-1]
    given = Arrays(seen, actions, rewards, bool(ends[-1]), success_of(metadata))
    facts = {**instructions(texts), "tags": tags, "metadata": metadata}
    return EpisodeArrays(given, facts, steps, place=(tags, offset))


def _ends_in_observation(actions: Any) -> bool:
    """Say whether the last action is all zeros, and so is padding for a final observation.

    RLDS says that the last action means nothing, but many datasets have a real action there.
    """
    parts = list(actions.values()) if isinstance(actions, dict) else [actions]
    return all(
        isinstance(part, np.ndarray) and len(part) > 1 and not np.any(part[-1]) for part in parts
    )
