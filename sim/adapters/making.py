"""Gives an id to a simulator that its user made, so that replay can make it again."""

from dataclasses import replace
from typing import Any

import gymnasium as gym


def note_making(env: gym.Env[Any, Any], env_id: str, /, **arguments: Any) -> None:
    """Set the env's spec as if `gymnasium.make` had made it with these arguments."""
    env.unwrapped.spec = replace(gym.spec(env_id), kwargs=arguments, max_episode_steps=None)
