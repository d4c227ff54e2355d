"""Learns from episodes that are known to be good or bad: rollouts, or a person's verdicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from demoreel.dataset.annotation.scoring.measuring import Inputs
from demoreel.dataset.annotation.scoring.networks import Critic, TrainingRows
from demoreel.dataset.annotation.scoring.scales import Sample
from demoreel.schemas.arguments import Progress

_FEWEST_OF_EACH = 5
_BEYOND_CHANCE = 2.5  # In standard deviations of the Mann-Whitney U statistic.
_LEAST_AREA = 0.7  # The area under the ROC curve.


@dataclass(frozen=True)
class Example:
    sample: Sample
    is_bad: bool
    half: int


def critic_of(
    examples: Sequence[Example], inputs: Inputs, words: tuple[str, str], progress: Progress
) -> tuple[Critic | None, str]:
    """Train a critic, and return it with a sentence on how well it did.

    The critic is None unless it can tell good from bad among examples that it has not seen. `words`
    are the adjectives for the good examples and for the bad ones.
    """
    are_bad = np.array([example.is_bad for example in examples], bool)
    counts = int((~are_bad).sum()), int(are_bad.sum())
    which = f"{counts[0]:,} {words[0]} and {counts[1]:,} {words[1]} episodes"
    if min(counts) < _FEWEST_OF_EACH:
        return None, f"The {which} are too few to learn from. It takes {_FEWEST_OF_EACH} of each."
    lessons = []
    for example in examples:
        rows = inputs.to_criticise(example.sample.steps)
        targets = np.full(len(rows), example.is_bad, np.float32)
        weight = 1 / counts[example.is_bad] / len(rows)  # Failures are often longer, or rarer.
        lessons.append(TrainingRows(example.half, rows, targets, weight=weight))
    critic = Critic(lessons, progress)
    guesses = np.array([critic(lesson.half, lesson.inputs).mean() for lesson in lessons])
    area = np.sort(guesses[~are_bad]).searchsorted(guesses[are_bad]).mean() / counts[0]
    chance = math.sqrt((sum(counts) + 1) / (12 * math.prod(counts)))
    if area < max(0.5 + _BEYOND_CHANCE * chance, _LEAST_AREA):
        return None, f"It could not tell the {which} apart, so it does not go by them."
    return critic, f"It learnt from {which}, and ranks {area:.0%} of unseen pairs rightly."
