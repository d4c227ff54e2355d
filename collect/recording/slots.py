"""Represents each env of a vector env as an object that a recording can ask about itself."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, NoReturn

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics

from demoreel.schemas.capabilities import (
    AdapterWrapper,
    DescribesItself,
    HasExpert,
    HashesState,
    controls_taker,
    core_of,
    declaration_of,
    remaps_actions,
)
from demoreel.schemas.errors import InputError, RolloutError

Envs = VectorEnv[Any, Any, Any]
Ask = Callable[..., Any]  # Calls an env's method, or reads its attribute, by name.


class SubEnv(AdapterWrapper):
    """Stands for one env of a vector env, and is never stepped.

    It has the same capabilities as `model`, and uses `ask` to reach the env that really runs.
    """

    def __init__(self, envs: Envs, model: gym.Env[Any, Any], ask: Ask) -> None:
        super().__init__(model)
        self.observation_space = envs.single_observation_space
        self.action_space = envs.single_action_space
        self.has_moved_on = False  # True if the env reset itself within the last step.
        self._ask = ask
        core = core_of(model)
        if isinstance(core, HashesState):
            self.state_hash = lambda: None if self.has_moved_on else ask("state_hash")
        if isinstance(core, DescribesItself):
            self.facts = partial(ask, "facts")
        if changes_actions(envs) or remaps_actions(model):
            return
        self.declaration = declaration_of(model)
        if isinstance(core, HasExpert):
            here = isinstance(envs.unwrapped, SyncVectorEnv)
            self.make_expert = core.make_expert if here else _refusing(core.make_expert)
        if taker := controls_taker(model):
            self.action_codec, self.executed_controls = taker.action_codec, taker.executed_controls
            self.as_action, self.to_action = taker.as_action, taker.to_action
            self.to_controls = partial(ask, "to_controls")  # It depends on what is on the screen.

    def render(self) -> Any:
        return self._ask("render")

    def stepped(self, info: Any, has_moved_on: bool) -> None:
        self.has_moved_on = has_moved_on
        if hasattr(self, "executed_controls"):
            told = info.get("executed_action") if has_moved_on else None
            self.executed_controls = (
                self.executed_controls.from_mapping(told)
                if told
                else self._ask("executed_controls")
            )


def slots_of(envs: Envs) -> list[SubEnv]:
    base = envs.unwrapped
    if isinstance(base, SyncVectorEnv):
        return [SubEnv(envs, env, partial(_ask_here, env)) for env in base.envs]
    if isinstance(base, AsyncVectorEnv):
        # Make a local copy of each env, as Gymnasium does. Their arguments may differ.
        models = {make: make() for make in dict.fromkeys(base.env_fns)}
        for model in models.values():
            model.close()
        makers = enumerate(base.env_fns)
        return [SubEnv(envs, models[make], partial(_ask_worker, base, at)) for at, make in makers]
    return [SubEnv(envs, _PlaceholderEnv(envs), _ask_here) for _ in range(envs.num_envs)]


def altering_wrappers(envs: Envs) -> list[Envs]:
    """Return the vector wrappers that may change observations or actions, from the inside out."""
    if not isinstance(envs, VectorWrapper):
        return []
    harmless = isinstance(envs, RecordEpisodeStatistics | DictInfoToList)
    return [*altering_wrappers(envs.env), *([] if harmless else [envs])]


def changes_actions(envs: Envs) -> bool:
    wrapped = any(
        isinstance(wrapper, gym.vector.VectorActionWrapper) for wrapper in altering_wrappers(envs)
    )
    return wrapped or envs.single_action_space != envs.unwrapped.single_action_space


class _PlaceholderEnv(gym.Env[Any, Any]):
    """Stands for one env of a natively vectorised env, which has no separate env objects."""

    def __init__(self, envs: Envs) -> None:
        self.observation_space = envs.single_observation_space
        self.action_space = envs.single_action_space
        self.spec = envs.unwrapped.spec


def _ask_here(env: gym.Env[Any, Any], name: str, *arguments: Any) -> Any:
    found = getattr(core_of(env), name)
    return found(*arguments) if callable(found) else found


def _ask_worker(envs: AsyncVectorEnv, index: int, name: str, *arguments: Any) -> Any:
    # `envs.call` can only ask all of them the same thing.
    pipe = envs.parent_pipes[index]
    pipe.send(("_call", (name, arguments, {})))
    answer, succeeded = pipe.recv()
    if not succeeded:
        _, kind, message, *_ = envs.error_queue.get()
        raise RolloutError(f"Env {index} raised {kind.__name__} in {name}: {message}.")
    return answer


def _refusing(make_expert: Callable[..., Any]) -> Callable[..., NoReturn]:
    @wraps(make_expert)  # The signature says which kinds of expert the env has.
    def refuse(**options: Any) -> NoReturn:
        raise InputError(
            "An env's expert must see into the env, and those of an AsyncVectorEnv are in other "
            "processes. Use a SyncVectorEnv, or --workers."
        )

    return refuse
