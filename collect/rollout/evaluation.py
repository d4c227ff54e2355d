"""How well a policy plays by itself."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from demoreel.collect.naming import blame
from demoreel.collect.players.actors import Actor
from demoreel.collect.recording.decision import Decision, Streams
from demoreel.collect.recording.provenance import provenance
from demoreel.schemas.adapters import adapted
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.capabilities import Policy, spec_of
from demoreel.schemas.episode import checked_seed
from demoreel.schemas.errors import DemoreelError, InputError
from demoreel.schemas.infos import success_of
from demoreel.schemas.leaves import as_reward

UNSEEN_SEED = 3_000_000_000  # Beyond any that is drawn, and any that people tend to choose.

_ENDLESS = 100_000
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
    env: gym.Env[Any, Any],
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
    env = adapted(env)
    seed, episodes = checked_seed(seed), whole("episodes", episodes, 1)
    if max_steps is not None:
        env = gym.wrappers.TimeLimit(env, whole("max_steps", max_steps, 1))
    actor = Actor("policy", policy, env)
    try:
        played = [_play(env, actor, seed + index) for index in progress(range(episodes))]
    except DemoreelError:
        raise
    except Exception as error:
        raise blame("The env", error) from error
    return Evaluation(seed, *zip(*played, strict=True))


def _play(env: gym.Env[Any, Any], actor: Actor, seed: int) -> tuple[float, int, bool | None]:
    observation, info = env.reset(seed=seed)
    actor.reset(seed)
    spec = spec_of(env)
    streams, total, steps, done = Streams(env, spec), 0.0, 0, False
    while not done:
        proposal = actor(observation, spec.action_mask_in(info))
        # Checked and converted just as it would be for recording.
        action, _ = streams.before_step(Decision("agent", proposal))
        observation, reward, terminated, truncated, info = env.step(action)
        total, steps, done = total + as_reward(reward), steps + 1, terminated or truncated
        if steps == _ENDLESS and not (done or provenance(env)["max_steps"]):
            raise InputError(
                f"The env has no step limit, and an episode has run for {steps:,} steps. Give one, "
                "with --max-steps or max_steps."
            )
    return total, steps, success_of(info)
