"""Finds the adapter for an outside simulator, among the adapters of the installed packages."""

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
    """Declares which envs a module adapts, so that the module is imported only for those envs.

    Register it as an entry point in the group `demoreel.adapters`.

    Args:
        name: The simulator's name, for messages.
        module: The module that does the adapting. Its `register(env_id)` puts an id in Gymnasium's
            registry, if the simulator has such an env. Its `adapt(simulator)` turns an instance of
            one of `classes` into a `gymnasium.Env`.
        env_ids: The env ids that the module can register. `*` matches any text.
        classes: The classes that the module adapts, as in "package.module.Class". Their subclasses
            count too.
        needs: The top-level modules that must be installed.
        install: The command that installs them, which is shown if one is missing.

    Example:
        ADAPTER = demoreel.schemas.Adapter(
            name="Lifts", module="lifts.adapter", env_ids=("Lift-*",), needs=("lift_sim",)
        )
    """

    name: str
    module: str
    env_ids: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    install: str = ""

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
    """Look an id up in Gymnasium's registry, after letting an adapter register it."""
    for adapter in installed_adapters() if env_id not in gym.registry else ():
        if any(fnmatchcase(env_id, pattern) for pattern in adapter.env_ids):
            adapter.load().register(env_id)
            break
    return gym.registry.get(env_id)


def known_env_ids() -> list[str]:
    claimed = (name for adapter in installed_adapters() for name in adapter.env_ids)
    return list(dict.fromkeys([*gym.registry, *(name for name in claimed if "*" not in name)]))


def adapted(simulator: Any) -> gym.Env[Any, Any]:
    """Return the simulator inside its adapter, unless it has none or is already adapted."""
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
    """Make the expert that a package registers for this env's id, or return None."""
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
    """Find the adapter of a class, or of its nearest base class that has an adapter.

    An adapter of `builtins.object` gets every class that is not a Gymnasium env.
    """
    for base in kind.__mro__:
        if base is gym.Env:
            break
        name = f"{base.__module__}.{base.__qualname__}"
        for adapter in installed_adapters():
            if any(fnmatchcase(name, pattern) for pattern in adapter.classes):
                return adapter
    return None
