"""Checks who plays in each mode, and builds the gate for those players."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from demoreel.collect.human import Human
from demoreel.collect.players.actors import Actor
from demoreel.collect.players.asking import Ask, Learner
from demoreel.collect.players.gates import (
    AgentGate,
    ExpertGate,
    Gate,
    HumanGate,
    TakeoverGate,
    Teacher,
)
from demoreel.collect.players.noise import Noise, NoiseChoice
from demoreel.collect.players.window import GameWindow
from demoreel.schemas.capabilities import EXPERTS, Policy
from demoreel.schemas.columns import Mode
from demoreel.schemas.errors import InputError, choices

DEFAULT_BETA = 0.5


@dataclass(frozen=True)
class Cast:
    """The arguments of `collect_episodes` that say who plays. A human is shown `episodes`."""

    mode: Mode = "agent"
    policy: Policy | str | None = None
    expert: Policy | str | None = None
    human: Human | None = None
    beta: float | None = None
    ask: Ask | None = None
    episodes: int = 1
    noise: NoiseChoice | None = None


def cast_roles(env: gym.Env[Any, Any], cast: Cast) -> tuple[Gate, dict[str, Any]]:
    """Return the gate for a mode, and the facts to record about who plays."""
    mode, policy, expert, human = cast.mode, cast.policy, cast.expert, cast.human
    beta, ask, noise = cast.beta, cast.ask, Noise(cast.noise, env) if cast.noise else None
    is_scripted = isinstance(policy, str) and policy in EXPERTS
    if noise and expert is None and (human or not is_scripted):
        raise InputError("Noise is added to an expert's play. Give the player as expert=.")
    _check_roles(mode, policy=policy, expert=expert, human=human, beta=beta)
    if ask is not None and mode != "dagger":
        raise InputError(f"Only in the dagger mode can a policy ask for help, not in {mode}.")
    if human is not None:
        if not hasattr(human, "act"):
            raise InputError(f"human must be a demoreel.PlayPage or GameWindow, not {human!r}.")
        if ask is not None and isinstance(human, GameWindow):
            raise InputError("A game's window cannot show a call for help. Leave ask out.")
        human.join(env, with_policy=policy is not None)
        if policy is None:
            return HumanGate(human), {"human": human.name}
        learner = Actor("policy", policy, env)
        gate = TakeoverGate(Learner(learner, ask), human)
        return gate, {"policy": learner.name, "human": human.name}
    if policy is not None and expert is not None:
        learner, teacher = Actor("policy", policy, env), Actor("expert", expert, env)
        beta = DEFAULT_BETA if beta is None and ask is None else beta
        players = {"policy": learner.name, "expert": teacher.name, "beta": beta}
        return ExpertGate(Learner(learner, ask), Teacher(teacher, noise), beta), players
    player = expert if policy is None else policy
    assert player is not None
    role = "expert" if policy is None or is_scripted else "policy"
    actor = Actor(role, player, env)
    return Teacher(actor, noise) if role == "expert" else AgentGate(actor), {role: actor.name}


_ROLES: dict[str, tuple[list[set[str]], str]] = {
    "agent": ([{"policy"}, {"expert"}], "one policy, such as 'expert' or 'random'"),
    "human": ([{"human"}], "a human alone"),
    "dagger": (
        [{"policy", "expert"}, {"policy", "expert", "beta"}, {"policy", "human"}],
        "a policy, and either an expert with an optional beta or a human",
    ),
}


def _check_roles(mode: str, **roles: Any) -> None:
    if mode not in _ROLES:
        raise InputError(f"There is no mode {mode!r}. {choices(mode, _ROLES)}")
    allowed, needs = _ROLES[mode]
    given = [role for role, value in roles.items() if value is not None]
    if set(given) not in allowed:
        raise InputError(f"The {mode} mode takes {needs}. Given: {', '.join(given) or 'none'}.")
    if "beta" in given and not 0 <= roles["beta"] <= 1:
        raise InputError(f"beta is a probability, from 0 to 1, not {roles['beta']}.")
