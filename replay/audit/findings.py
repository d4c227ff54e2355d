"""Runs the checks over a store, including the checks that compare episodes."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import cast

from demoreel.dataset.format.families import ties_of
from demoreel.dataset.store import Source, Store, as_store
from demoreel.replay.audit.checks import CHECKS
from demoreel.replay.audit.comparing import Originals, outliers
from demoreel.replay.audit.evidence import Evidence, Faults
from demoreel.replay.audit.sketches import EpisodeSketch
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError, choices

BETWEEN_EPISODES = ("duplicate", "near_duplicate", "outlier", "shared_seed")
MISLABELLED = "mislabelled"  # This check needs a model.
KINDS = (*CHECKS, *BETWEEN_EPISODES, MISLABELLED)


@dataclass(frozen=True)
class Finding:
    """A fault that `audit` has found in some steps of an episode.

    Attributes:
        episode_id: The id of the episode.
        kind: The kind of fault, such as "idle". docs/audit.md lists the kinds.
        start: The first step of the fault.
        stop: The step after the last step of the fault.
        detail: A sentence that describes the fault.
    """

    episode_id: str
    kind: str
    start: int
    stop: int
    detail: str


def findings_in(
    store: Source,
    validation: float | Source | None = None,
    skip: str | Iterable[str] = (),
    progress: Progress = iter,
    misfits: Callable[[Episode], Faults] | None = None,
) -> Iterator[Finding]:
    """Make the findings of `audit`, one by one. `misfits` is a model's check of an episode."""
    store, skipped = as_store(store), {skip} if isinstance(skip, str) else set(skip)
    for kind in skipped - set(KINDS):
        raise InputError(f"There is no kind of finding {kind!r}. {choices(kind, KINDS)}")
    # A duplicate is also a near-duplicate.
    skipped |= {"near_duplicate"} if "duplicate" in skipped else set()
    if validation is None or isinstance(validation, Real):
        training, held_out = store.split(cast(float | None, validation))
    else:
        training, held_out = store, as_store(cast(Source, validation))
    firsts: dict[bytes, str] = {}  # The first episode with each fingerprint.
    comparer = _Comparer(skipped, set(held_out.ids) if held_out.path == store.path else set())
    for index in progress(range(len(store))):
        yield from (found := list(findings_of(store[index], skipped, firsts, misfits)))
        yield from comparer.look_at(store[index], {finding.kind for finding in found})
    yield from comparer.outliers()
    if "near_duplicate" not in skipped:
        audited = set(store.ids) if held_out.path == store.path else set()
        others = [at for at, key in enumerate(held_out.ids) if key not in audited]
        for index in progress(others) if others else ():
            yield from comparer.leaked(held_out[index])
    if "shared_seed" not in skipped:
        yield from _shared_seeds(training, held_out)


def findings_of(
    episode: Episode,
    skipped: set[str],
    firsts: dict[bytes, str],
    misfits: Callable[[Episode], Faults] | None = None,
) -> Iterator[Finding]:
    """Yield one episode's findings. `firsts` has earlier episodes' fingerprints, and gains one."""
    episode = episode.transitions
    try:
        yield from _examine(episode, skipped, firsts) if len(episode) else ()
        if misfits and len(episode) and MISLABELLED not in skipped:
            yield from (Finding(episode.id, MISLABELLED, *fault) for fault in misfits(episode))
    except DamageError as error:
        yield _whole(episode, "damaged", str(error))


def _examine(episode: Episode, skipped: set[str], firsts: dict[bytes, str]) -> Iterator[Finding]:
    seen = Evidence(episode)
    for kind, check in CHECKS.items():
        if kind not in skipped:
            yield from (Finding(episode.id, kind, *fault) for fault in check(seen))
    if "duplicate" not in skipped:
        first = firsts.setdefault(_fingerprint(seen), episode.id)
        if first != episode.id:
            yield _whole(episode, "duplicate", f"It has the same play as {first}.")


class _Comparer:
    """Makes the findings that come from the sketches of episodes."""

    def __init__(self, skipped: set[str], held_out: set[str]) -> None:
        self._skipped, self._held_out = skipped, held_out
        self._originals, self._sketches = Originals(), list[EpisodeSketch]()

    def look_at(self, episode: Episode, kinds_found: set[str]) -> Iterator[Finding]:
        if {"near_duplicate", "outlier"} <= self._skipped or not (sketch := _sketch_of(episode)):
            return
        self._sketches.append(replace(sketch, traces={}))
        if (first := self._originals.original_of(sketch)) is None:
            self._originals.add(sketch)
        elif "near_duplicate" not in self._skipped and "duplicate" not in kinds_found:
            is_across = (first in self._held_out) != (episode.id in self._held_out)
            across = ", and only one of the two is for validation" * is_across
            yield _whole(episode, "near_duplicate", f"It is nearly the same as {first}{across}.")

    def leaked(self, episode: Episode) -> Iterator[Finding]:
        """Check a validation episode that was not audited against the episodes that were."""
        if (sketch := _sketch_of(episode)) and (first := self._originals.original_of(sketch)):
            said = f"It is for validation, but is nearly the same as {first}."
            yield from [] if first in self._held_out else [_whole(episode, "near_duplicate", said)]

    def outliers(self) -> Iterator[Finding]:
        for sketch, said in () if "outlier" in self._skipped else outliers(self._sketches):
            yield Finding(sketch.episode_id, "outlier", 0, sketch.length, said)


def _sketch_of(episode: Episode) -> EpisodeSketch | None:
    try:
        return EpisodeSketch.of(episode) if len(episode) else None
    except DamageError:  # `check` names the damage, if no other finding has.
        return None


def _fingerprint(seen: Evidence) -> bytes:
    """Hash all the controls, and the first and last observations."""
    episode, digest = seen.episode, hashlib.blake2b(digest_size=16)
    keys = [column.name for column in seen.spec.with_role("observation")]
    ends = [episode.array(key, row, row + 1) for key in keys for row in (0, len(episode))]
    for part in (*seen.executed, *ends):
        digest.update(repr(part.tolist()).encode() if part.dtype == object else part.tobytes())
    return digest.digest()


def _shared_seeds(training: Store, held_out: Store) -> list[Finding]:
    held_ids = set(held_out.ids) if held_out.path == training.path else set()
    ids = training.ids
    pairs = zip(_worlds_of(training), ids, strict=True)
    trained = {world: key for world, key in pairs if key not in held_ids}
    return [
        _whole(episode, "shared_seed", f"It is for validation, but {other} trains on its seed.")
        for episode, world in zip(held_out, _worlds_of(held_out), strict=True)
        if (other := trained.get(world))
    ]


def _worlds_of(view: Store) -> list[str]:
    return [ties[0] for ties in ties_of(view._catalog.table.take(view._rows))]


def _whole(episode: Episode, kind: str, detail: str) -> Finding:
    return Finding(episode.id, kind, 0, len(episode), detail)
