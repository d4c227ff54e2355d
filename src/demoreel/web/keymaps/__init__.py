"""What a player's keys mean in an env."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from demoreel.schemas.capabilities import spec_of
from demoreel.schemas.errors import InputError
from demoreel.web.keymaps.base import KeyMap
from demoreel.web.keymaps.robot import robot_keys
from demoreel.web.keymaps.scheme import SchemeKeys
from demoreel.web.keymaps.spaces import given_keys, usual_keys


def key_map(env: gym.Env[Any, Any], keys: Mapping[str, Any] | None, period: float) -> KeyMap:
    """`period` is the seconds that a step takes."""
    spec = spec_of(env)
    if keys and not spec.controls_are_actions:
        raise InputError(
            "This env has keys of its own. Leave the key map out, and change the keys on the page."
        )
    if keys:
        return given_keys(env, keys)
    if spec.scheme and spec.scheme.keys:
        as_action = spec.controls_type.from_array if spec.controls_type else np.asarray
        return SchemeKeys(spec.scheme, period, as_action)
    return robot_keys(env) or usual_keys(env)
