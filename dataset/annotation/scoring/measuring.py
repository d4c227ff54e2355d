"""The scorer's three passes over an episode: sampling, plain signals, and learnt signals."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.annotation.scoring.networks import Critic, Imitator
from demoreel.dataset.annotation.scoring.reading import Floats, Reader, Reading
from demoreel.dataset.annotation.scoring.scales import Sample, Scales
from demoreel.dataset.annotation.scoring.signals import Span
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError
from demoreel.schemas.labels import stretches

_STILL = 0.1  # A step is a pause if it moves by less than this share of the usual motion.
_SMOOTHED_STEPS = 9


@dataclass(frozen=True)
class Measures:
    """Each signal's value for one episode, and the steps at which the signal is worst."""

    values: dict[str, float] = field(default_factory=dict)
    spans: dict[str, Span] = field(default_factory=dict)


def sample_of(reader: Reader, share: float, episode: Episode) -> Sample | str:
    """Sample some of an episode's steps, or return the reason why they cannot be read."""
    try:
        return Sample.of(reader(episode), share, np.random.default_rng(len(episode)))
    except DamageError as error:
        return str(error)


def plain_measures(
    reader: Reader, scales: Scales, episode: Episode
) -> tuple[Measures, Floats, NDArray[np.bool_]]:
    """Return the signals that need no network, the episode's habits, and a mask of its pauses."""
    whole, found = reader(episode), Measures({"pauses": np.nan, "jitter": np.nan})
    still = np.append(scales.motion(whole) < _STILL * scales.usual_motion, False)
    found.values["pauses"] = float(still.mean())
    if still.any():
        found.spans["pauses"] = max(stretches(still), key=lambda span: span[1] - span[0])
    controls = whole.controls[:, scales.used]
    if len(controls) < 3 or not np.isfinite(controls).any():
        return found, np.full(3 * len(scales.used), np.nan, np.float32), still
    changes, moves = np.nan_to_num(np.diff(controls, axis=0)), scales.moves(whole)
    found.values["jitter"] = float((np.sign(changes[1:]) * np.sign(changes[:-1]) < 0).mean())
    habits = [moves.mean(axis=0), abs(moves).mean(axis=0), (changes != 0).mean(axis=0)]
    return found, np.concatenate(habits, dtype=np.float32), still


@dataclass(frozen=True)
class Inputs:
    """Builds the networks' inputs from an episode's steps."""

    scales: Scales
    groups: int

    def to_imitate(self, steps: Reading, group: int) -> Floats:
        """Build the imitator's input. It includes the group, since the task decides the move."""
        tasks = np.zeros((len(steps.seen), self.groups), np.float32)
        tasks[:, group] = 1
        return np.hstack([self.scales.seen(steps.seen), tasks])

    def to_criticise(self, steps: Reading) -> Floats:
        return np.hstack([self.scales.seen(steps.seen), self.scales.moves(steps)])


@dataclass(frozen=True)
class LearntSignals:
    """Measures the signals that need the networks."""

    reader: Reader
    inputs: Inputs
    imitator: Imitator
    critics: Mapping[str, Critic]
    places: Mapping[str, tuple[int, int]]  # Maps each id to the episode's group and half.

    def __call__(self, episode: Episode) -> tuple[Measures, Floats]:
        """Return the episode's measures, and its progress at each step."""
        whole, (group, half) = self.reader(episode), self.places[episode.id]
        bins = self.inputs.scales.bins(whole)
        guessed, surprise = self.imitator(half, self.inputs.to_imitate(whole, group), bins)
        progress, found = _smoothed(guessed), Measures()
        lost = np.maximum.accumulate(progress) - progress
        lowest = int(lost.argmax())
        found.values.update(unfinished=1 - guessed[-5:].mean(), setback=lost[lowest])
        found.spans["setback"] = int(progress[: lowest + 1].argmax()), lowest + 1
        by_step = {"surprise": surprise if (bins >= 0).any() else surprise * np.nan}
        for name, critic in self.critics.items():
            by_step[name] = critic(half, self.inputs.to_criticise(whole))
        for name, values in by_step.items():
            worst, reach = int(_smoothed(values).argmax()), _SMOOTHED_STEPS // 2
            found.values[name] = float(values.mean())
            found.spans[name] = max(worst - reach, 0), min(worst + reach + 1, len(values))
        return found, progress


def _smoothed(values: Floats) -> Floats:
    padded = np.pad(values, _SMOOTHED_STEPS // 2, "edge")
    return np.convolve(padded, np.full(_SMOOTHED_STEPS, 1 / _SMOOTHED_STEPS, np.float32), "valid")
