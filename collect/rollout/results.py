"""The results of an evaluation, and of comparing two evaluations. Every interval is at 95%."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from demoreel.schemas.errors import InputError

Interval = tuple[float, float]
_Z = statistics.NormalDist().inv_cdf(0.975)


class Difference(NamedTuple):
    """The mean difference between two policies on the same seeds, with its 95% interval.

    Attributes:
        mean: The mean difference.
        low: The lower end of the interval.
        high: The upper end of the interval.
    """

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    """One policy's results minus another's. `Evaluation.compare` returns it.

    Attributes:
        success_rate: The `Difference` in the success rate, or None if the env never reports
            success.
        mean_return: The `Difference` in the mean return.
        mean_best_reward: The `Difference` in the mean best reward, or None if either evaluation
            lacks it.
    """

    success_rate: Difference | None
    mean_return: Difference
    mean_best_reward: Difference | None


@dataclass(frozen=True)
class Evaluation:
    """How a policy did in each episode, and overall. `evaluate` returns it.

    Attributes:
        seed: The first episode's seed.
        returns: Each episode's total reward.
        lengths: Each episode's number of steps.
        successes: Whether each episode succeeded, or None where the env did not say.
        best_rewards: Each episode's highest reward at one step.
        achievements: For each name in the env's `info["achievements"]`, whether each episode
            reached it.
    """

    seed: int
    returns: tuple[float, ...]
    lengths: tuple[int, ...]
    successes: tuple[bool | None, ...]
    best_rewards: tuple[float, ...] = ()
    achievements: dict[str, tuple[bool, ...]] = field(default_factory=dict, hash=False)

    @property
    def success_rate(self) -> float | None:
        """The share of the episodes that succeeded, or None if the env never says.

        If only some episodes have no outcome, they count as failures.
        """
        return success_rate_of(self.successes)

    @property
    def success_interval(self) -> Interval | None:
        """Wilson's 95% interval for the success rate."""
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
        """The mean of the episodes' total rewards."""
        return statistics.fmean(self.returns)

    @property
    def return_interval(self) -> Interval:
        """The 95% interval for the mean return, by the normal approximation."""
        return _interval_of(self.returns)

    @property
    def mean_best_reward(self) -> float | None:
        """The mean of each episode's highest reward, or None if those were not recorded."""
        return statistics.fmean(self.best_rewards) if self.best_rewards else None

    @property
    def best_reward_interval(self) -> Interval | None:
        """The 95% interval for the mean best reward, by the normal approximation."""
        return _interval_of(self.best_rewards) if self.best_rewards else None

    def compare(self, other: "Evaluation") -> Comparison:
        """Return how much better this evaluation is than another on the same seeds.

        Episodes are compared seed by seed, so the luck of the seeds does not widen the intervals.

        Args:
            other: An evaluation with the same `seed` and the same number of episodes, at least two.

        Example:
            env = gym.make("CartPole-v1")
            leaning = demoreel.evaluate(env, lambda seen: int(seen[2] > 0), episodes=10)
            print(leaning.compare(demoreel.evaluate(env, "random", episodes=10)).mean_return)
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
    """Use Bonett and Price's interval, which adds a win and a loss and so holds for few seeds."""
    gains = [bool(a) - bool(b) for a, b in zip(ours, theirs, strict=True)]
    count = len(gains) + 2
    wins, losses = ((gains.count(gain) + 1) / count for gain in (1, -1))
    middle, half = wins - losses, _Z * math.sqrt((wins + losses - (wins - losses) ** 2) / count)
    return Difference(statistics.fmean(gains), max(middle - half, -1.0), min(middle + half, 1.0))
