"""What the rollout loop can be given as an env, and how it is got ready."""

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
    """What gives the env, and whether that env is ours to close."""
    if inspect.isroutine(env) or isinstance(env, type | partial):
        return env, True
    if workers.is_alone:
        return lambda: env, False
    return partial(_with_spec, env, getattr(getattr(env, "unwrapped", None), "spec", None)), True


def made_by(make: Callable[[], Any]) -> Any:
    """A Gymnasium vector env, or one env with its adapter."""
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
    """The envs that can be stepped one by one, with nothing in between. None if there are none."""
    if not isinstance(env, VectorEnv):
        return [env]
    is_plain = type(env) is SyncVectorEnv and all(adapted(own) is own for own in env.envs)
    return list(env.envs) if is_plain else None  # type: ignore[attr-defined]


def one_env_of(env: Any) -> gym.Env[Any, Any]:
    """For asking about its spaces and its expert."""
    return (separate_envs(env) or slots_of(env))[0]


def _with_spec(env: Any, spec: Any) -> Any:
    if spec is not None:
        env.unwrapped.spec = spec  # Many envs are pickled as their arguments alone.
    return env
