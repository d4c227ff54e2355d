"""Reward functions. Any callable of the same form can take their place."""

from dataclasses import dataclass
from typing import Protocol

from demoreel.schemas.rates import TICKS_PER_SECOND
from demoreel.sim.minecraft.envs.backend import BackendObservation, BackendTransition


@dataclass(slots=True)
class RewardResult:
    """A step's reward, and the named parts that it is made of."""

    total: float
    terms: dict[str, float]


class RewardFunction(Protocol):
    """What Survival-v0 takes as `reward_function`. It is called after each step."""

    def __call__(
        self, previous: BackendObservation, transition: BackendTransition
    ) -> RewardResult: ...


@dataclass(frozen=True, slots=True)
class SparseSurvivalReward:
    """A little for staying alive, and penalties for damage and death."""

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
