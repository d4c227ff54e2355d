"""Makes an env by its id."""

from typing import Any

import gymnasium as gym

from demoreel.collect.naming import import_users_module
from demoreel.schemas.adapters import adapted, find_env, known_env_ids
from demoreel.schemas.errors import DemoreelError, InputError, choices, describe


def make_env(env_id: str, /, **arguments: Any) -> gym.Env[Any, Any]:
    """Make an env as `gymnasium.make` does, and add its adapter if it has one.

    It also knows the ids of the simulators that demoreel has adapters for.

    Args:
        env_id: The env's id. "MODULE:ID" first imports a module or a .py file that registers the
            env.
        **arguments: Passed on to `gymnasium.make`.

    Example:
        env = demoreel.make_env("Pendulum-v1", g=9.8)
        observation, info = env.reset(seed=0)
    """
    module, _, name = env_id.rpartition(":")
    if module:
        import_users_module(module)
    try:
        find_env(name)
        return adapted(gym.make(name, **arguments))
    except DemoreelError:
        raise
    except gym.error.UnregisteredEnv as error:
        near = choices(name, known_env_ids(), near=3)
        remedy = "For one that a module of yours registers, give --env MODULE:ID."
        raise InputError(f"There is no env {name!r}. {f'{near} {remedy}'.strip()}") from error
    except Exception as error:
        cause = describe(error).split(" was raised from the environment creator")[0]
        raise InputError(
            f"Making {name} raised {cause.rstrip('.')}. Check --env and --env-arg."
        ) from error
