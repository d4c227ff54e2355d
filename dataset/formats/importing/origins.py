"""Reads where a source's episodes came from, so that its splits still hold in the store."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec

from demoreel.dataset.format.families import SIDES, SOURCE_ID, on_side, side_of
from demoreel.dataset.formats.exporting.contents import MANIFEST
from demoreel.dataset.formats.exporting.manifest import EPISODES
from demoreel.dataset.formats.importing.files.text import typed
from demoreel.dataset.formats.importing.request import ImportRequest
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.places import Id

_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_RANGE = re.compile(r"\s*([0-9]{0,12})\s*:\s*([0-9]{0,12})\s*")


class _Exported(msgspec.Struct):
    """A line of our own episodes.jsonl."""

    id: Id
    split: str
    tags: tuple[str, ...] = ()
    env_id: str | None = None
    seed: int | None = None
    start: dict[str, Any] | None = None
    parent_id: Id | None = None
    metadata: dict[str, Any] = {}


def side_named(split: str) -> str:
    """Map a source's split to ours. Any unknown name, such as "val" or "eval", is validation."""
    return _NAMES.get(re.split(r"[\W_]", split.lower())[0], "validation")


class Origins:
    """The origins of a dataset's episodes, by number. `ranges` are LeRobot's, such as "0:50"."""

    def __init__(self, root: Path, request: ImportRequest, ranges: Any = None) -> None:
        self._ranges = _parsed(ranges, request) if isinstance(ranges, dict) else []
        self._exported: list[_Exported] = []
        self._is_split = any(side != "train" for side, _ in self._ranges)
        folder = request.folder
        top = root.parent if root.name in SIDES and folder.has(root.parent / MANIFEST) else root
        if folder.has(top / MANIFEST) and folder.has(top / EPISODES):
            by_split = defaultdict(list)
            for where, row in request.json(top / EPISODES).lines():
                exported = typed(row, _Exported, where)
                by_split[exported.split].append(exported)
            is_apart = top != root or any(map(Path.is_dir, (top / side for side in SIDES)))
            own = [root.name if top != root else "train"] if is_apart else list(by_split)
            self._exported = [facts for split in own for facts in by_split[split]]
            self._is_split = bool(by_split.keys() - {"train"})

    def applied_to(self, record: EpisodeRecord, index: int) -> EpisodeRecord:
        if index >= len(self._exported):
            sides = [side for side, numbers in self._ranges if index in numbers]
            side = side_of(sides) if self._is_split else None
            return msgspec.structs.replace(record, tags=on_side(record.tags, side))
        was = self._exported[index]
        source = was.metadata.get(SOURCE_ID) or was.parent_id or was.id
        start = was.start or {}
        return msgspec.structs.replace(
            record,
            tags=on_side(record.tags, was.split if self._is_split else side_of(was.tags)),
            env_id=record.env_id or was.env_id,
            seed=was.seed if record.seed is None else record.seed,
            start={"world_seed": start["world_seed"]} if "world_seed" in start else None,
            metadata=record.metadata | {SOURCE_ID: source},
        )


def _parsed(ranges: dict[str, Any], request: ImportRequest) -> list[tuple[str, range]]:
    found = []
    for name, text in ranges.items():
        if match := _RANGE.fullmatch(str(text)):
            found.append((side_named(name), range(int(match[1] or 0), int(match[2] or 10**12))))
        else:
            request.note(f"The split {name!r} is not a range such as 0:50, so it was left out.")
    return found
