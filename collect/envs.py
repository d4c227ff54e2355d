"""Makes an env by its id."""

from typing import Any

import gymnasium as gym

from demoreel.collect.naming import import_users_module
from demoreel.schemas.adapters import adapted, find_env, known_env_ids
from demoreel.schemas.errors import DemoreelError, InputError, choices, describe


def make_env(env_id: str, /, **arguments: Any) -> gym.Env[Any, Any]:
    """As `gymnasium.make`, but it knows the adapters' ids too, and gives the env its adapter.

    "MODULE:ID" first imports a module, or a .py file, that registers the env.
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
