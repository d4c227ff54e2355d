"""What a player's keys mean in an env."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym

from demoreel.schemas.capabilities import controls_taker
from demoreel.schemas.errors import InputError
from demoreel.web.keymaps.base import KeyMap
from demoreel.web.keymaps.minecraft import MinecraftKeys
from demoreel.web.keymaps.robot import robot_keys
from demoreel.web.keymaps.spaces import given_keys, usual_keys


def key_map(env: gym.Env[Any, Any], keys: Mapping[str, Any] | None, period: float) -> KeyMap:
    """`period` is the seconds that a step takes."""
    if controls_taker(env) is None:
        return given_keys(env, keys) if keys else robot_keys(env) or usual_keys(env)
    if keys:
        raise InputError(
            "This env is played with Minecraft's keys. Leave the key map out, and change the keys "
            "on the page."
        )
    return MinecraftKeys(period)
