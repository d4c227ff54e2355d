"""Makes an episode's env again, from a record that may have come from anyone."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import gymnasium as gym

from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import DemoreelError, describe
from demoreel.schemas.plain import from_plain, is_whole

# This argument is the user's code, but it changes rewards alone, so the rest can be verified.
REWARD_FUNCTION = "reward_function"
CALLBACKS = "callbacks"  # Also the user's code. What they did to the world is recorded.
# Envs open files, import modules and reach hosts that their arguments name.
_REACHES_OUT = re.compile(r"[/\\:~]|\w\.[A-Za-z]|\d\.\d+\.\d|^\.\.$")


class NotReplayableError(DemoreelError):
    """The message says why not."""


def make_env(record: EpisodeRecord, overrides: Mapping[str, Any]) -> gym.Env[Any, Any]:
    if record.env_id is None:
        raise NotReplayableError(
            "its env did not come from gymnasium.make. Give one to demoreel.replay_episodes(env=)"
        )
    # Given an id as text, gymnasium.make would import whatever stands before a colon.
    registered = gym.registry.get(record.env_id)
    if registered is None:
        raise NotReplayableError(
            f"the env {record.env_id!r} is not registered, and replay imports nothing that a "
            "store names. If you trust the module that registers it, add --import MODULE"
        )
    stored = {name: value for name, value in record.env_args.items() if name not in overrides}
    if lacks_reward_function(record, overrides):
        del stored[REWARD_FUNCTION]
    if record.start is not None:
        stored.pop(CALLBACKS, None)
    if stored.get("render_mode") == "human":
        del stored["render_mode"]
    for name, value in stored.items():
        require_harmless(f"the env argument {name}", value, f"Give it yourself: --env-arg {name}=")
    try:
        arguments = {name: from_plain(value) for name, value in stored.items()}
        kwargs = {**registered.kwargs, **arguments, **overrides}
        return gym.make(replace(registered, kwargs=kwargs, max_episode_steps=record.max_steps))
    except Exception as error:
        raise NotReplayableError(f"making its env raised {describe(error)}") from error


def lacks_reward_function(record: EpisodeRecord, overrides: Mapping[str, Any]) -> bool:
    return REWARD_FUNCTION not in overrides and not is_whole(record.env_args.get(REWARD_FUNCTION))


def require_harmless(what: str, plain: Any, remedy: str) -> None:
    if not is_whole(plain):
        raise NotReplayableError(f"{what} was an object that cannot be stored. {remedy}")
    if _reaches_out(from_plain(plain)):
        raise NotReplayableError(
            f"{what} is {from_plain(plain)!r}, which may name a file, a module or a host. {remedy}"
        )


def _reaches_out(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_reaches_out, value.items()))
    if isinstance(value, list | tuple):
        return any(map(_reaches_out, value))
    text = value.decode("latin-1") if isinstance(value, bytes) else value
    return isinstance(text, str) and bool(_REACHES_OUT.search(text))
