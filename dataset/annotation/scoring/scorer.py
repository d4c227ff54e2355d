"""Measures all the episodes of a store, and turns the measures into scores."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.annotation.scoring import signals
from demoreel.dataset.annotation.scoring.critics import Example, critic_of
from demoreel.dataset.annotation.scoring.measuring import (
    Inputs,
    LearntSignals,
    Measures,
    plain_measures,
    sample_of,
)
from demoreel.dataset.annotation.scoring.networks import Critic, Imitator, TrainingRows
from demoreel.dataset.annotation.scoring.reading import Floats, Reader
from demoreel.dataset.annotation.scoring.scales import Sample, Scales
from demoreel.dataset.annotation.scoring.signals import FEWEST_PEERS, NOTABLE, Numbers, Peers
from demoreel.dataset.curation.curator import KEEP, Curator
from demoreel.dataset.jobs import Workers
from demoreel.dataset.jobs.episodes import map_episodes
from demoreel.dataset.store import Store
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError

T = TypeVar("T")
Mask = NDArray[np.bool_]

_SAMPLED_VALUES, _MOST_SAMPLED_STEPS = 2**25, 100_000
_MOST_GROUPS = 64
_TAUGHT_BY = 0.6  # The imitator learns from at least this share of the episodes, the best ones.
_FAULTY_STEP = 0.25  # A factor on the weight of the steps that a reason names.


class Score(NamedTuple):
    """The layers of one episode, under their names."""

    quality: float
    quality_reason: str
    step_weight: Floats
    progress: Floats


class Verdicts(NamedTuple):
    """What a person has decided about a store's episodes."""

    kept: Mask  # For each episode that is being scored.
    dropped: Store


def verdicts_in(store: Store) -> Verdicts:
    """Read the verdicts. The dropped episodes count only if some episode has been kept."""
    kept = np.array([KEEP in tags for tags in store.facts("tags")], bool)
    dropped = Curator(store).dropped
    return Verdicts(kept, dropped if kept.any() else dropped.select([]))


class Scorer:
    """Scores a store. `store` has the readable episodes, and `skipped` a line for each other."""

    def __init__(
        self, store: Store, verdicts: Verdicts, reader: Reader, workers: Workers, progress: Progress
    ) -> None:
        self._reader, self._workers, self._progress = reader, workers, progress
        self.notes: list[str] = []
        self.skipped: list[str] = []
        self.store, self._samples = self._sampled(store, reader)
        if len(self.store) < FEWEST_PEERS:
            raise InputError(
                f"Scoring compares episodes with each other, so it takes {FEWEST_PEERS} or more, "
                f"and there are {len(self.store)}. Collect more, or look with `demoreel view`."
            )
        self._kept = verdicts.kept[np.isin(store.ids, self.store.ids)]
        self._dropped = verdicts.dropped
        self._outcomes = self.store.facts("success")
        groups = _groups_of(self.store)
        # Each half gets its share of each group, and of the good and the bad examples.
        failed = [outcome is False for outcome in self._outcomes]
        halves = np.lexsort(np.array([groups, failed, self._kept])).argsort() % 2
        together = halves[_first_copies(self._samples)]
        # Copies share a half, unless that leaves too few episodes in the other half, as it may in a
        # deterministic env.
        self._peers = Peers(groups, together if 0.2 < together.mean() < 0.8 else halves)
        self._inputs = Inputs(Scales(self._samples, reader.in_photos), int(groups.max()) + 1)

    def scores(self, rollouts: Store | None) -> dict[str, Score]:
        """Map each id to its score. The plain signals choose what the imitator learns from."""
        peers, scales = self._peers, self._inputs.scales
        critics = self._critics(rollouts)
        found = self._for_each(self.store, partial(plain_measures, self._reader, scales))
        plain, habits, stills = zip(*found, strict=True)
        endings = scales.places(np.array([sample.ending for sample in self._samples]))
        # Each column counts equally, whatever its width.
        endings /= np.sqrt(np.repeat(self._reader.widths, self._reader.widths))
        values = _by_signal(plain)
        values |= {
            "habits": peers.odd_habits(np.array(habits)),
            "ending": peers.odd_endings(endings),
        }
        imitator = self._imitator(signals.quality_of(self._deviations(values).sizes))
        places = zip(peers.groups.tolist(), peers.halves.tolist(), strict=True)
        by_id = dict(zip(self.store.ids, places, strict=True))
        judge = LearntSignals(self._reader, self._inputs, imitator, critics, by_id)
        learnt, progresses = zip(*self._for_each(self.store, judge), strict=True)
        values |= _by_signal(learnt)
        deviations, usual = self._deviations(values)
        scores = {}
        for at, (key, quality) in enumerate(
            zip(by_id, signals.quality_of(deviations), strict=True)
        ):
            worst = sorted(deviations, key=lambda name: -deviations[name][at])
            faults = [name for name in worst if deviations[name][at] >= NOTABLE]
            faults = [] if self._kept[at] else (faults or worst[: 2 * int(quality < 0.5)])[:3]
            spans = plain[at].spans | learnt[at].spans
            said = (signals.sentence(n, values[n][at], usual[n][at], spans.get(n)) for n in faults)
            reason = "A person kept it." if self._kept[at] else " ".join(said)
            own = 1.0 if self._kept[at] else round(float(quality), 3)
            weights = own * _step_factors(faults, spans, stills[at])
            scores[key] = Score(own, reason or "Nothing stands out.", weights, progresses[at])
        return scores

    def _deviations(self, values: dict[str, Numbers]) -> signals.Deviations:
        sizes, usual = self._peers.deviations(values)
        left = {name: signals.tolerated(own, self._kept) for name, own in sizes.items()}
        return signals.Deviations(left, usual)

    def _imitator(self, quality: Numbers) -> Imitator:
        peers, scales, teaches = self._peers, self._inputs.scales, self._kept | (quality > 0.8)
        for own, _ in peers.members():
            for half in filter(np.any, (own & (peers.halves == 0), own & (peers.halves == 1))):
                teaches |= half & (quality >= np.quantile(quality[half], 1 - _TAUGHT_BY))
        lessons = []
        for at in np.flatnonzero(teaches):
            sample = self._samples[at]
            rows = self._inputs.to_imitate(sample.steps, peers.groups[at])
            lessons.append(
                TrainingRows(peers.halves[at], rows, sample.times, scales.bins(sample.steps))
            )
        return Imitator(lessons, len(scales.used), self._progress)

    def _critics(self, rollouts: Store | None) -> dict[str, Critic]:
        own = list(zip(self._samples, self._peers.halves.tolist(), strict=True))
        if rollouts is not None:
            reader = self._reader.for_rollouts(rollouts, self.store.spec)
            outcomes = self._examples(rollouts.where("success"), reader, is_bad=False)
            outcomes += self._examples(rollouts.where("success == False"), reader, is_bad=True)
        else:
            judged = zip(own, self._outcomes, strict=True)
            outcomes = [Example(s, not won, half) for (s, half), won in judged if won is not None]
        verdicts = [Example(own[at][0], False, own[at][1]) for at in np.flatnonzero(self._kept)]
        # A dropped episode may lack a layer.
        keys = [column.name for column in self._reader.columns]
        dropped = self._dropped.select(lambda episode: all(key in episode for key in keys))
        verdicts += self._examples(dropped, self._reader, is_bad=True)
        critics: dict[str, Critic] = {}
        for name, examples, words in (
            ("outcomes", outcomes, ("successful", "failed")),
            ("verdicts", verdicts, ("kept", "dropped")),
        ):
            is_asked = name == "outcomes" and rollouts is not None
            if is_asked or len({example.is_bad for example in examples}) == 2:
                critic, note = critic_of(examples, self._inputs, words, self._progress)
                critics |= {name: critic} if critic else {}
                self.notes.append(note)
        return critics

    def _examples(self, store: Store, reader: Reader, is_bad: bool) -> list[Example]:
        _, samples = self._sampled(store, reader)
        return [Example(sample, is_bad, at % 2) for at, sample in enumerate(samples)]

    def _sampled(self, store: Store, reader: Reader) -> tuple[Store, list[Sample]]:
        most = min(_SAMPLED_VALUES // sum(reader.widths), _MOST_SAMPLED_STEPS)
        share = most / max(store.lengths.sum(), most)
        found = self._for_each(store, partial(sample_of, reader, share))
        self.skipped += [why for why in found if isinstance(why, str)]
        sound = {at: sample for at, sample in enumerate(found) if isinstance(sample, Sample)}
        return store.select(sound), list(sound.values())

    def _for_each(self, store: Store, function: Callable[[Episode], T]) -> list[T]:
        return map_episodes(store, function, self._workers, self._progress)


def _groups_of(store: Store) -> NDArray[np.intp]:
    """Number each task that has enough episodes. All the other episodes get the number 0.

    DAgger episodes form a separate group from demonstrations of the same task, since a learner
    plays them.
    """
    are_dagger = (mode == "dagger" for mode in store.facts("mode"))
    kinds = list(zip(store.facts("task"), are_dagger, strict=True))
    common = [k for k, count in Counter(kinds).most_common(_MOST_GROUPS) if count >= FEWEST_PEERS]
    numbers = {kind: number for number, kind in enumerate(common, 1)}
    return np.array([numbers.get(kind, 0) for kind in kinds], np.intp)


def _first_copies(samples: Sequence[Sample]) -> list[int]:
    """For each episode, find its first copy. A network would memorise a copy in the other half."""
    firsts: dict[bytes, int] = {}
    marks = (b"".join(part.tobytes() for part in (s.steps.seen[:8], s.ending)) for s in samples)
    return [firsts.setdefault(mark, at) for at, mark in enumerate(marks)]


def _by_signal(measures: Sequence[Measures]) -> dict[str, Numbers]:
    return {
        name: np.array([m.values[name] for m in measures], float) for name in measures[0].values
    }


def _step_factors(faults: list[str], spans: dict[str, signals.Span], still: Mask) -> Floats:
    faulty = still & ("pauses" in faults)
    for start, stop in (spans[name] for name in faults if name in spans):
        faulty[start:stop] = True
    return np.where(faulty, _FAULTY_STEP, 1).astype(np.float32)
