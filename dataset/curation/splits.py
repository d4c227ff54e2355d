"""Shares episodes out between training, validation and test."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from numbers import Real

import msgspec
import numpy as np

from demoreel.dataset.filters import Columns
from demoreel.dataset.shuffling import lot_of
from demoreel.schemas.errors import InputError

SIDES = ("train", "validation", "test")


def worlds_of(columns: Columns) -> list[str]:
    """For each episode, an id that it shares with those that began from the same seed."""
    facts = (columns(name).to_pylist() for name in ("id", "env_id", "seed", "start"))
    worlds = []
    for episode_id, env_id, seed, start in zip(*facts, strict=True):
        world = env_id, msgspec.json.decode(start or "{}").get("world_seed", seed)
        digest = hashlib.blake2b(repr(world).encode(), digest_size=8)
        worlds.append(episode_id if seed is None else digest.hexdigest())
    return worlds


def side_of(tags: Collection[str]) -> str | None:
    return next((side for side in reversed(SIDES) if side in tags), None)


def sides_of(columns: Columns) -> list[str | None]:
    """An episode with no side of its own has its world's, if that has one."""
    own = list(map(side_of, columns("tags").to_pylist()))
    return _spread(worlds_of(columns), own) if any(own) else own


def _spread(worlds: Sequence[str], own: Sequence[str | None]) -> list[str | None]:
    by_world = {world: side for world, side in zip(worlds, own, strict=True) if side}
    return [side or by_world.get(world) for world, side in zip(worlds, own, strict=True)]


def checked_shares(validation: float, test: float) -> dict[str, float]:
    given = validation, test
    if not (all(isinstance(share, Real) and share >= 0 for share in given) and 0 < sum(given) < 1):
        raise InputError(
            f"validation and test are shares that together lie between 0 and 1, such as 0.1 each. "
            f"They are {validation!r} and {test!r}."
        )
    return dict(zip(SIDES, (1 - validation - test, validation, test), strict=True))


def share_out(
    worlds: Sequence[str], had: Sequence[str | None], shares: dict[str, float], seed: int
) -> list[str]:
    """A side for each episode. One that has a side keeps it, and others of its world join it."""
    sides = _spread(worlds, had)
    counts, given = Counter(sides), {}
    waiting = Counter(world for world, side in zip(worlds, sides, strict=True) if side is None)
    names = list(waiting)
    for world in (names[at] for at in np.argsort(lot_of(names, seed))):
        given[world] = max(shares, key=lambda side: shares[side] * len(worlds) - counts[side])
        counts[given[world]] += waiting[world]
    return [side or given[world] for world, side in zip(worlds, sides, strict=True)]
