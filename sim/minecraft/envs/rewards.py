"""Reward functions for Survival-v0, and the form that your own must have."""

from dataclasses import dataclass
from typing import Protocol

from demoreel.schemas.rates import TICKS_PER_SECOND
from demoreel.sim.minecraft.envs.backend import BackendObservation, BackendTransition


@dataclass(slots=True)
class RewardResult:
    """What a reward function returns: a step's reward, and the named parts that make it up.

    Args:
        total: The reward.
        terms: The parts, by name. The env reports them as `info["reward_terms"]`.

    Example:
        def stay_fed(previous, transition):
            food = float(transition.observation.vitals[1])
            return demoreel.sim.RewardResult(food, {"food": food})
        env = gym.make("demoreel/Survival-v0", reward_function=stay_fed)
    """

    total: float
    terms: dict[str, float]


class RewardFunction(Protocol):
    """The form of Survival-v0's `reward_function`.

    It is called after each step with the previous `BackendObservation` and the step's
    `BackendTransition`, and returns a `RewardResult`.
    """

    def __call__(
        self, previous: BackendObservation, transition: BackendTransition
    ) -> RewardResult: ...


@dataclass(frozen=True, slots=True)
class SparseSurvivalReward:
    """Survival-v0's default reward: a little for staying alive, and penalties for harm and death.

    Args:
        alive_per_second: The reward for each second of game time.
        damage_per_health_fraction: The reward for losing all health. A smaller loss gets its share.
        death_penalty: The reward for dying.
        ticks_per_second: The number of ticks that count as a second.

    Example:
        reward = demoreel.sim.SparseSurvivalReward(death_penalty=-100.0)
        env = gym.make("demoreel/Survival-v0", reward_function=reward)
    """

    alive_per_second: float = 0.001
    damage_per_health_fraction: float = -5.0
    death_penalty: float = -20.0
    ticks_per_second: float = TICKS_PER_SECOND

    def __call__(self, previous: BackendObservation, transition: BackendTransition) -> RewardResult:
        now = transition.observation
        seconds = max(now.tick - previous.tick, 0) / self.ticks_per_second
        hurt = max(previous.vitals.item(0) - now.vitals.item(0), 0.0)
        alive, damage = self.alive_per_second * seconds, self.damage_per_health_fraction * hurt
        death = self.death_penalty if transition.terminated else 0.0
        terms = {"alive": alive, "damage": damage, "death": death}
        return RewardResult(alive + damage + death, terms)
