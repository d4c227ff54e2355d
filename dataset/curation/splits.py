"""Shares episodes out between training, validation and test."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from numbers import Real

import msgspec
import numpy as np

from demoreel.dataset.shuffling import lot_of
from demoreel.dataset.store import Store
from demoreel.schemas.errors import InputError

SIDES = ("train", "validation", "test")


def worlds_of(store: Store) -> list[str]:
    """For each episode, an id that it shares with those that began from the same seed."""
    facts = (store._fact(name).to_pylist() for name in ("id", "env_id", "seed", "start"))
    worlds = []
    for episode_id, env_id, seed, start in zip(*facts, strict=True):
        world = env_id, msgspec.json.decode(start or "{}").get("world_seed", seed)
        digest = hashlib.blake2b(repr(world).encode(), digest_size=8)
        worlds.append(episode_id if seed is None else digest.hexdigest())
    return worlds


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
    side_of = {world: side for world, side in zip(worlds, had, strict=True) if side}
    sides = [side or side_of.get(world) for world, side in zip(worlds, had, strict=True)]
    counts = Counter(sides)
    waiting: dict[str, int] = defaultdict(int)
    for world, side in zip(worlds, sides, strict=True):
        if side is None:
            waiting[world] += 1
    names = list(waiting)
    for world in (names[at] for at in np.argsort(lot_of(names, seed))):
        side = max(shares, key=lambda side: shares[side] * len(worlds) - counts[side])
        side_of[world] = side
        counts[side] += waiting[world]
    return [side or side_of[world] for world, side in zip(worlds, sides, strict=True)]
