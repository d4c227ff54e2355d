"""The signs of a bad episode, and how far an episode differs from its peers in each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.annotation.scoring.reading import Floats

Numbers = NDArray[np.float64]  # A value for each episode, or NaN if it cannot be measured.
Span = tuple[int, int]

FEWEST_PEERS = 10

_MOST_REFERENCES = 1000
_TOO_FAR = 3.5  # At this many standard deviations, the quality is 0.5.
NOTABLE = 2.5  # A signal of this many standard deviations is named in the reason.


@dataclass(frozen=True)
class Signal:
    """A measure of an episode, for which a higher value is worse.

    Attributes:
        sentence: The template of the reason. It may use the episode's {value}, its peers' {usual}
            value, and {where} the signal is worst.
        floor: The smallest standard deviation to assume, so that tiny differences do not count. It
            is None for a critic's probability, which needs no peers.
        power: The value is raised to this power. 0.5 shortens a tail that good episodes have too.
    """

    sentence: str
    floor: float | None = None
    power: float = 1.0


_AGAINST = "against {usual:.0%} for its peers"
SIGNALS = {
    "pauses": Signal(f"It stands still in {{value:.0%}} of its steps, {_AGAINST}{{where}}.", 0.02),
    "jitter": Signal(f"Its controls reverse in {{value:.0%}} of its steps, {_AGAINST}.", 0.01),
    "habits": Signal("It uses the controls differently from its peers.", 0.2),
    "ending": Signal("It ends where its peers do not.", 0.15),
    "surprise": Signal("Its peers act differently when they see the same{where}.", 0.1, 0.5),
    "unfinished": Signal(f"It stops with {{value:.0%}} of the way to go, {_AGAINST}.", 0.07, 0.5),
    "setback": Signal(
        f"It falls back by {{value:.0%}} of the way, {_AGAINST}{{where}}.", 0.08, 0.5
    ),
    "outcomes": Signal("It is like the episodes that failed{where}."),
    "verdicts": Signal("It is like the episodes that were dropped{where}."),
}


class Deviations(NamedTuple):
    """For each signal, how far each episode lies above its peers, and the peers' usual value."""

    sizes: dict[str, Numbers]
    usual: dict[str, Numbers]


@dataclass(frozen=True)
class Peers:
    """Each episode's group of peers, and its half, which says which network judges it."""

    groups: NDArray[np.intp]
    halves: NDArray[np.intp]

    def members(self) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
        """Yield a mask of each group, and a mask of its peers. A small group's peers are all."""
        for group in np.unique(self.groups):
            own = self.groups == group
            yield own, own if own.sum() >= FEWEST_PEERS else np.ones_like(own)

    def deviations(self, values: Mapping[str, Numbers]) -> Deviations:
        """Measure how many standard deviations each episode lies above its peers.

        Many bad episodes could hide each other by widening the scale. So the first pass takes its
        scale from each signal's better half, and later passes from the episodes that have not stood
        out.
        """
        found, usual = Deviations({}, {}), None
        for _ in range(4):
            for name, own in values.items():
                found.sizes[name], found.usual[name] = self._compared(SIGNALS[name], own, usual)
            usual = quality_of(found.sizes) >= 0.5
        return found

    def _compared(
        self, signal: Signal, values: Numbers, are_usual: NDArray[np.bool_] | None
    ) -> tuple[Numbers, Numbers]:
        if signal.floor is None:
            return (_TOO_FAR * (values - 0.3) / 0.3).clip(0), np.zeros_like(values)
        values = values if signal.power == 1 else values.clip(0) ** signal.power
        middle, spread = np.full_like(values, np.nan), np.full_like(values, np.nan)
        for own, peers in self.members():
            if (count := (known := peers & np.isfinite(values)).sum()) < FEWEST_PEERS:
                continue
            if are_usual is None or (known & are_usual).sum() < count / 3:
                low, middle[own], half = np.quantile(values[known], [0.1, 0.35, 0.5])
                deviation = (half - low) / 1.28
            else:
                middle[own] = median = np.median(core := values[known & are_usual])
                deviation = np.sqrt(2 * np.square((core - median).clip(0)).mean())
            doubt = 1 + FEWEST_PEERS / count  # The scale is less certain with few peers.
            spread[own] = max(deviation, signal.floor) * doubt
        return np.nan_to_num((values - middle) / spread).clip(0), middle ** (1 / signal.power)

    def odd_endings(self, endings: Floats) -> Numbers:
        """Return the log of the radius around each ending that holds a third of its peers'."""
        found = np.empty(len(endings))
        for own, peers in self.members():
            others = endings[_thinned(peers)]
            for block in np.array_split(np.flatnonzero(own), own.sum() // _MOST_REFERENCES + 1):
                squares = np.square(endings[block]).sum(1)[:, None] + np.square(others).sum(1)
                squares -= 2 * endings[block] @ others.T
                found[block] = np.log(np.quantile(squares, 1 / 3, axis=1).clip(0) + 0.01) / 2
        return found

    def odd_habits(self, habits: Floats) -> Numbers:
        """Return the log Mahalanobis distance of each episode from the other half's core."""
        found, known = np.full(len(habits), np.nan), np.isfinite(habits).all(axis=1)
        for own, peers in self.members() if habits.shape[1] else ():
            for half in (self.halves == 0, self.halves == 1):
                if len(others := habits[_thinned(peers & known & ~half)]) >= FEWEST_PEERS:
                    core = others
                    for _ in range(4):
                        far = _mahalanobis(others, core)
                        core = others[far <= np.quantile(far, 0.55)]
                    judged = own & known & half
                    found[judged] = np.log(_mahalanobis(habits[judged], core) + 0.1)
        return found


def quality_of(deviations: Mapping[str, Numbers]) -> Numbers:
    distance = np.linalg.norm(list(deviations.values()), axis=0)
    return np.asarray(1 / (1 + (distance / _TOO_FAR) ** 4))


def tolerated(deviations: Numbers, are_kept: NDArray[np.bool_]) -> Numbers:
    """Discount as much of a fault as two of the episodes that a person has kept have."""
    if are_kept.sum() < 2:
        return deviations
    return np.asarray((deviations - max(np.sort(deviations[are_kept])[-2] - 1.5, 0)).clip(0))


def sentence(name: str, value: float, usual: float, span: Span | None) -> str:
    where = f" (see steps {span[0]} to {span[1] - 1})" if span else ""
    return SIGNALS[name].sentence.format(value=value, usual=usual, where=where)


def _thinned(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    rows = np.flatnonzero(mask)
    return rows[:: len(rows) // _MOST_REFERENCES + 1]


def _mahalanobis(rows: Floats, core: Floats) -> Numbers:
    middle, scale = np.median(core, axis=0), core.std(axis=0) + 0.03
    # With few episodes and many values, the covariance needs more regularising.
    ridge = 0.1 + core.shape[1] / len(core)
    inverse = np.linalg.inv(np.cov((core / scale).T) + ridge * np.eye(core.shape[1]))
    offsets = (rows - middle) / scale
    return np.asarray(np.sqrt((offsets @ inverse * offsets).sum(axis=1)))
