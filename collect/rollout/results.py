"""What an evaluation found, and how two of them differ. Every interval is at 95%."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from demoreel.schemas.errors import InputError

Interval = tuple[float, float]
_Z = statistics.NormalDist().inv_cdf(0.975)


class Difference(NamedTuple):
    """A mean difference over the same seeds, and its 95% interval."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    """One policy's results less another's. A part is None if either evaluation lacks it."""

    success_rate: Difference | None
    mean_return: Difference
    mean_best_reward: Difference | None


@dataclass(frozen=True)
class Evaluation:
    """Each episode's return, length and outcome. An outcome is None if the env gave none."""

    seed: int  # The first episode's.
    returns: tuple[float, ...]
    lengths: tuple[int, ...]
    successes: tuple[bool | None, ...]
    best_rewards: tuple[float, ...] = ()  # The highest of each episode.
    # For each name in the env's `info["achievements"]`, whether each episode reached it.
    achievements: dict[str, tuple[bool, ...]] = field(default_factory=dict, hash=False)

    @property
    def success_rate(self) -> float | None:
        """None if the env never says. An episode with no outcome otherwise counts as a failure."""
        return success_rate_of(self.successes)

    @property
    def success_interval(self) -> Interval | None:
        """Wilson's, at 95%."""
        if (rate := self.success_rate) is None:
            return None
        prior = _Z**2 / len(self.successes)
        middle = (rate + prior / 2) / (1 + prior)
        half = math.sqrt(prior * rate * (1 - rate) + prior**2 / 4) / (1 + prior)
        return max(middle - half, 0.0), min(middle + half, 1.0)

    @property
    def achievement_rates(self) -> dict[str, float]:
        """The share of the episodes that reached each achievement, in the env's own order."""
        return {name: statistics.fmean(reached) for name, reached in self.achievements.items()}

    @property
    def mean_return(self) -> float:
        """Over all the episodes."""
        return statistics.fmean(self.returns)

    @property
    def return_interval(self) -> Interval:
        """Of the mean, at 95%, by the normal approximation."""
        return _interval_of(self.returns)

    @property
    def mean_best_reward(self) -> float | None:
        """The mean of each episode's highest reward. None for a run that did not record those."""
        return statistics.fmean(self.best_rewards) if self.best_rewards else None

    @property
    def best_reward_interval(self) -> Interval | None:
        """Of that mean, at 95%, by the normal approximation."""
        return _interval_of(self.best_rewards) if self.best_rewards else None

    def compare(self, other: "Evaluation") -> Comparison:
        """How much better this is than another evaluation on the same seeds.

        Episodes are compared seed by seed, so the luck of the seeds does not widen the intervals.
        """
        counts = len(self.returns), len(other.returns)
        if (self.seed, counts[0]) != (other.seed, counts[1]) or counts[0] < 2:
            raise InputError(
                f"One evaluation has {counts[0]:,} episodes from the seed {self.seed}, and the "
                f"other {counts[1]:,} from {other.seed}. Evaluate both on the same seeds, two or "
                "more."
            )
        is_judged = self.success_rate is not None or other.success_rate is not None
        has_best = self.best_rewards and other.best_rewards
        return Comparison(
            _success_difference(self.successes, other.successes) if is_judged else None,
            _difference(self.returns, other.returns),
            _difference(self.best_rewards, other.best_rewards) if has_best else None,
        )


def success_rate_of(outcomes: Sequence[bool | None]) -> float | None:
    judged = any(outcome is not None for outcome in outcomes)
    return outcomes.count(True) / len(outcomes) if judged else None


def _interval_of(values: Sequence[float]) -> Interval:
    mean, count = statistics.fmean(values), len(values)
    half = _Z * statistics.stdev(values) / math.sqrt(count) if count > 1 else 0.0
    return mean - half, mean + half


def _difference(ours: Sequence[float], theirs: Sequence[float]) -> Difference:
    gains = [a - b for a, b in zip(ours, theirs, strict=True)]
    return Difference(statistics.fmean(gains), *_interval_of(gains))


def _success_difference(ours: Sequence[bool | None], theirs: Sequence[bool | None]) -> Difference:
    """Bonett and Price's interval, which adds one win and one loss, and so holds for few seeds."""
    gains = [bool(a) - bool(b) for a, b in zip(ours, theirs, strict=True)]
    count = len(gains) + 2
    wins, losses = ((gains.count(gain) + 1) / count for gain in (1, -1))
    middle, half = wins - losses, _Z * math.sqrt((wins + losses - (wins - losses) ** 2) / count)
    return Difference(statistics.fmean(gains), max(middle - half, -1.0), min(middle + half, 1.0))
