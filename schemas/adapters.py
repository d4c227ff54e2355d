"""Finds the adapter for an outside simulator, among those that installed packages offer."""

import importlib
import importlib.metadata
import importlib.util
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from demoreel.schemas.capabilities import AdapterWrapper, Policy, core_of, remaps_actions
from demoreel.schemas.errors import InputError, describe
from demoreel.schemas.plugins import installed

ADAPTERS, EXPERTS = "demoreel.adapters", "demoreel.experts"


@dataclass(frozen=True, kw_only=True)
class Adapter:
    """Says which envs a module adapts, so that it is imported only for those.

    The module has `register(env_id)`, which puts one of `env_ids` in Gymnasium's registry if there
    is such an env, and `adapt(simulator)`, which turns an instance of one of `classes` into a
    `gymnasium.Env`.
    """

    name: str
    module: str
    env_ids: tuple[str, ...] = ()  # `*` stands for any text.
    classes: tuple[str, ...] = ()  # As in "package.module.Class". Their subclasses count too.
    needs: tuple[str, ...] = ()  # Top-level modules.
    install: str = ""  # The command that brings them.

    def load(self) -> Any:
        remedy = f" Install it with: {self.install}" if self.install else ""
        for needed in self.needs:
            if importlib.util.find_spec(needed) is None:
                raise InputError(f"This env needs the package {needed}, which is missing.{remedy}")
        try:
            return importlib.import_module(self.module)
        except ImportError as error:
            raise InputError(f"{self.name} cannot be loaded: {describe(error)}.{remedy}") from error


def find_env(env_id: str) -> EnvSpec | None:
    """From Gymnasium's registry, once an adapter that claims the id has had its turn."""
    for adapter in installed_adapters() if env_id not in gym.registry else ():
        if any(fnmatchcase(env_id, pattern) for pattern in adapter.env_ids):
            adapter.load().register(env_id)
            break
    return gym.registry.get(env_id)


def known_env_ids() -> list[str]:
    claimed = (name for adapter in installed_adapters() for name in adapter.env_ids)
    return list(dict.fromkeys([*gym.registry, *(name for name in claimed if "*" not in name)]))


def adapted(simulator: Any) -> gym.Env[Any, Any]:
    """With its adapter, if it has one and is not adapted yet."""
    if isinstance(simulator, gym.vector.VectorEnv):
        raise InputError(
            "This needs one env, not a vector of them. Those are for demoreel.VectorRecorder and "
            "demoreel.collect_episodes."
        )
    is_env = isinstance(simulator, gym.Env)
    # What an adapter says of actions would be untrue through a wrapper that changes them.
    if is_env and (isinstance(core_of(simulator), AdapterWrapper) or remaps_actions(simulator)):
        return simulator  # type: ignore[no-any-return]
    adapter = _adapter_for(type(simulator.unwrapped if is_env else simulator))
    env = adapter.load().adapt(simulator) if adapter else simulator
    if not isinstance(env, gym.Env):
        raise InputError(
            f"This needs one gymnasium.Env, not a {type(simulator).__name__}. "
            "Make one with gymnasium.make."
        )
    return env


def installed_expert(env: gym.Env[Any, Any]) -> Policy | None:
    """An entry point's name is an env id, and its value makes an expert from the env."""
    made = env.unwrapped.spec
    for point in importlib.metadata.entry_points(group=EXPERTS) if made else ():
        if made and fnmatchcase(made.id, point.name):
            try:
                expert: Policy = point.load()(env)
            except Exception as error:
                raise InputError(
                    f"The expert {point.value} raised {describe(error).rstrip('.')}. Mend or "
                    "remove its package, or give another as MODULE:NAME."
                ) from error
            return expert
    return None


def installed_adapters() -> tuple[Adapter, ...]:
    return installed(ADAPTERS, Adapter)


def _adapter_for(kind: type) -> Adapter | None:
    """The nearest class decides. An adapter of `builtins.object` gets all but Gymnasium's envs."""
    for base in kind.__mro__:
        if base is gym.Env:
            break
        name = f"{base.__module__}.{base.__qualname__}"
        for adapter in installed_adapters():
            if any(fnmatchcase(name, pattern) for pattern in adapter.classes):
                return adapter
    return None
