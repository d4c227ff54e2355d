"""A scripted expert that can obtain any item of the built-in world.

It reads the world's state and keeps none of its own, so it can label any step of anyone's play. It
acts only through the env's actions. It prefers targets that are in sight, so that a learner with
only pixels can tell why it acts as it does.
"""

from collections.abc import Callable, Sequence

from demoreel.schemas.errors import InputError
from demoreel.sim.minecraft.envs.backend import Backend
from demoreel.sim.minecraft.expert.brain import Expert
from demoreel.sim.minecraft.expert.fair import FairExpert
from demoreel.sim.minecraft.expert.fair.shaft import ShaftSkills, require_no_ore
from demoreel.sim.minecraft.expert.hands import ControlHands, DiamondHands
from demoreel.sim.minecraft.expert.skills import Skills
from demoreel.sim.minecraft.world.backend import WorldBackend
from demoreel.sim.minecraft.world.data import items_named


def controls_expert(
    backend: Backend,
    item: str,
    wanted: int | Callable[[], int],
    ticks_per_step: int,
    discrete: bool,
    fair: bool,
) -> Expert:
    """Make Survival-v0's expert. `wanted` is how many to hold, or returns how many more to get."""
    goal, hands = items_named(item), ControlHands(ticks_per_step, discrete)
    if fair:
        require_no_ore(goal)
    return Expert(_built_in(backend), goal, wanted, hands, ShaftSkills if fair else Skills)


def diamond_expert(
    backend: Backend, item: str, action_names: Sequence[str], pitch_limit: tuple[float, float]
) -> Expert:
    return Expert(
        _built_in(backend), items_named(item), lambda: 1, DiamondHands(action_names, pitch_limit)
    )


def fair_expert(
    backend: Backend, action_names: Sequence[str], pitch_limit: tuple[float, float]
) -> FairExpert:
    return FairExpert(_built_in(backend), action_names, pitch_limit)


def _built_in(backend: Backend) -> WorldBackend:
    if not isinstance(backend, WorldBackend):
        raise InputError(
            "The scripted expert reads the built-in world, so it needs that backend. Give a policy "
            "or an expert of your own, or a human."
        )
    return backend
