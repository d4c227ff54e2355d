"""The one rule for splits: all the episodes of a family are on the same side.

A side is train, validation or test. A family is the episodes that share an env and a seed, or that
descend from one episode. Dropped episodes count too. If a family's tags name several sides, it is
on the side that is furthest from training.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from demoreel.dataset.shuffling import lot_of
from demoreel.dataset.storage import disk
from demoreel.schemas.errors import InputError

SIDES = ("train", "validation", "test")  # Each is further from training than the last.
SOURCE_ID = "source_id"  # In an imported episode's metadata: the episode that it was cut from.


@dataclass(frozen=True)
class Families:
    """The families in a catalog's table. Each array has an item for each row."""

    table: pa.Table

    @cached_property
    def keys(self) -> NDArray[Any]:
        """Each row's family id. It comes from the first member, so it stays as the store grows."""
        firsts: dict[str, int] = {}  # The first row that has each tie.
        leaders, names = list(range(len(self.table))), []

        def leader(row: int) -> int:
            while leaders[row] != row:
                leaders[row] = row = leaders[leaders[row]]
            return row

        for row, ties in enumerate(ties_of(self.table)):
            names.append(ties[0])
            for tie in ties:
                if (other := firsts.setdefault(tie, row)) != row:
                    earlier, later = sorted((leader(other), leader(row)))
                    leaders[later] = earlier
        return np.array([names[leader(row)] for row in range(len(names))], object)

    @cached_property
    def is_split(self) -> bool:
        tags = pc.list_flatten(self.table["tags"])
        return bool(pc.any(pc.is_in(tags, pa.array(SIDES))).as_py())

    @cached_property
    def sides(self) -> NDArray[Any]:
        """The side of each row's family, or None if no member has a tag that names a side."""
        if not self.is_split:
            return np.full(len(self.table), None)
        tagged: dict[str, set[str]] = {}
        for key, tags in zip(self.keys, self.table["tags"].to_pylist(), strict=True):
            tagged.setdefault(key, set()).update(tags)
        return np.array([side_of(tagged[key]) for key in self.keys], object)

    @cached_property
    def tags(self) -> Any:
        """The table's tags, with each episode's tag for a side replaced by its family's side."""
        if not self.is_split:
            return self.table["tags"]
        pairs = zip(self.table["tags"].to_pylist(), self.sides, strict=True)
        return pa.chunked_array([[on_side(*pair) for pair in pairs]], self.table["tags"].type)

    def by_share(self, share: float, seed: int) -> NDArray[Any]:
        """Choose sides that hold out about that share. What the tags hold out stays held out."""
        drawn = np.where(lot_of(self.keys.tolist(), seed) < share, "validation", "train")
        is_held_out = (self.sides == "validation") | (self.sides == "test")
        return np.where(is_held_out, self.sides, drawn)


def ties_of(table: pa.Table) -> list[list[str]]:
    """List the ids that tie each episode to others: of its world, its origin and itself."""
    names = ("id", "env_id", "seed", "start", "parent_id", "imported_from", "metadata")
    ties = []
    for key, env_id, seed, start, parent, imported, metadata in zip(
        *(table[name].to_pylist() for name in names), strict=True
    ):
        world = env_id, _part_of(start, "world_seed", seed)
        digest = hashlib.blake2b(repr(world).encode(), digest_size=8).hexdigest()
        source = _part_of(metadata, SOURCE_ID, None) if imported else None
        is_id = isinstance(source, str) and disk.ID.fullmatch(source)
        own = (None if seed is None else digest, parent, source if is_id else None, key)
        ties.append(list(filter(None, own)))
    return ties


def _part_of(json_text: str | None, key: str, default: Any) -> Any:
    has_it = json_text and key in json_text  # Parsing them all would be slow.
    return msgspec.json.decode(json_text or "").get(key, default) if has_it else default


def side_of(tags: Collection[str]) -> str | None:
    return next((side for side in reversed(SIDES) if side in tags), None)


def on_side(tags: Collection[str], side: str | None) -> tuple[str, ...]:
    """Return the tags with this side as their only side, or with no side."""
    return tuple(sorted({*tags}.difference(SIDES).union([side] if side else [])))


def checked_shares(validation: float, test: float) -> dict[str, float]:
    given = validation, test
    if not (all(isinstance(share, Real) and share >= 0 for share in given) and 0 < sum(given) < 1):
        raise InputError(
            f"validation and test are shares that together lie between 0 and 1, such as 0.1 each. "
            f"They are {validation!r} and {test!r}."
        )
    return dict(zip(SIDES, (1 - validation - test, validation, test), strict=True))


def share_out(
    families: Sequence[str], had: Sequence[str | None], shares: dict[str, float], seed: int
) -> dict[str, str]:
    """Map each family to a side. Both lists have an item for each episode."""
    sides = {family: side for family, side in zip(families, had, strict=True) if side}
    counts, waiting = Counter(had), Counter(f for f in families if f not in sides)
    names = list(waiting)
    for family in (names[at] for at in np.argsort(lot_of(names, seed))):
        sides[family] = max(shares, key=lambda side: shares[side] * len(had) - counts[side])
        counts[sides[family]] += waiting[family]
    return sides
