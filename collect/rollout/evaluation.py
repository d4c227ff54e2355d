"""How well a policy plays by itself."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from demoreel.collect.recording.destination import NOWHERE
from demoreel.collect.rollout.loop import Cast, Rollout
from demoreel.schemas.adapters import adapted
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.capabilities import Policy
from demoreel.schemas.episode import checked_seed

UNSEEN_SEED = 3_000_000_000  # Beyond any that is drawn, and any that people tend to choose.

_Z = statistics.NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Evaluation:
    """Each episode's return, length and outcome. An outcome is None if the env gave none."""

    seed: int  # The first episode's.
    returns: tuple[float, ...]
    lengths: tuple[int, ...]
    successes: tuple[bool | None, ...]

    @property
    def success_rate(self) -> float | None:
        """None if the env never says. An episode with no outcome otherwise counts as a failure."""
        return success_rate_of(self.successes)

    @property
    def success_interval(self) -> tuple[float, float] | None:
        """Wilson's, at 95%."""
        if (rate := self.success_rate) is None:
            return None
        prior = _Z**2 / len(self.successes)
        middle = (rate + prior / 2) / (1 + prior)
        half = math.sqrt(prior * rate * (1 - rate) + prior**2 / 4) / (1 + prior)
        return max(middle - half, 0.0), min(middle + half, 1.0)

    @property
    def mean_return(self) -> float:
        """Over all the episodes."""
        return statistics.fmean(self.returns)

    @property
    def return_interval(self) -> tuple[float, float]:
        """Of the mean, at 95%, by the normal approximation."""
        count = len(self.returns)
        half = _Z * statistics.stdev(self.returns) / math.sqrt(count) if count > 1 else 0.0
        return self.mean_return - half, self.mean_return + half


def success_rate_of(outcomes: Sequence[bool | None]) -> float | None:
    judged = any(outcome is not None for outcome in outcomes)
    return outcomes.count(True) / len(outcomes) if judged else None


def evaluate(
    env: "gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any]",
    policy: Policy | str,
    *,
    episodes: int = 100,
    seed: int = UNSEEN_SEED,
    max_steps: int | None = None,
    progress: Progress = iter,
) -> Evaluation:
    """Play episodes, and record nothing. Episode i has the seed `seed` + i.

    `policy` is as for `collect_episodes`, and so is `max_steps`.
    """
    seed, episodes = checked_seed(seed), whole("episodes", episodes, 1)
    limit = None if max_steps is None else whole("max_steps", max_steps, 1)
    env = env if isinstance(env, gym.vector.VectorEnv) else adapted(env)
    rollout = Rollout(env, NOWHERE, Cast(policy=policy), limit)
    played = dict(rollout.play(seed + index for index in progress(range(episodes))))
    rows = ((o.total_reward, o.length, o.success) for _, o in sorted(played.items()))
    return Evaluation(seed, *zip(*rows, strict=True))
