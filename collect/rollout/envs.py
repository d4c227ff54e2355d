"""Turns the `env` argument of a rollout into an env that is ready to play."""

import inspect
import logging
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import gymnasium as gym
from gymnasium.vector import SyncVectorEnv, VectorEnv

from demoreel.collect.naming import blame
from demoreel.collect.recording.slots import slots_of
from demoreel.collect.stable_baselines import as_gymnasium
from demoreel.dataset.jobs import Workers
from demoreel.schemas.adapters import adapted
from demoreel.schemas.errors import DemoreelError

EnvChoice: TypeAlias = "gym.Env[Any, Any] | VectorEnv[Any, Any, Any] | Callable[[], Any]"


def maker_of(env: Any, workers: Workers) -> tuple[Callable[[], Any], bool]:
    """Return a function that gives the env, and whether the caller must close that env."""
    if inspect.isroutine(env) or isinstance(env, type | partial):
        return env, True
    if workers.is_alone:
        return lambda: env, False
    return partial(_with_spec, env, getattr(getattr(env, "unwrapped", None), "spec", None)), True


def made_by(make: Callable[[], Any]) -> Any:
    """Call the function, and return a Gymnasium vector env or one env inside its adapter."""
    try:
        env = as_gymnasium(make())
    except DemoreelError:
        raise
    except Exception as error:
        raise blame("Making the env", error) from error
    return env if isinstance(env, VectorEnv) else adapted(env)


def close_quietly(env: Any) -> None:
    try:
        env.close()
    except Exception as error:  # noqa: BLE001  (the episodes are committed by now)
        logging.getLogger("demoreel").warning("Warning: %s", blame("Closing the env", error))


def separate_envs(env: Any) -> list[gym.Env[Any, Any]] | None:
    """List the envs if they can be stepped directly, one by one. Otherwise return None."""
    if not isinstance(env, VectorEnv):
        return [env]
    is_plain = type(env) is SyncVectorEnv and all(adapted(own) is own for own in env.envs)
    return list(env.envs) if is_plain else None  # type: ignore[attr-defined]


def one_env_of(env: Any) -> gym.Env[Any, Any]:
    """Return one of the envs, for looking up its spaces and its expert."""
    return (separate_envs(env) or slots_of(env))[0]


def _with_spec(env: Any, spec: Any) -> Any:
    if spec is not None:
        env.unwrapped.spec = spec  # Many envs are pickled as their arguments alone.
    return env
