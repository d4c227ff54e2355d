"""Splits a vector env's batches into one value for each env, and joins them again."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from demoreel.schemas.errors import InputError, describe


def split_actions(envs: VectorEnv[Any, Any, Any], actions: Any) -> list[Any]:
    """Return one action for each env, from a batch or from a list of anything `Recorder` takes."""
    nested = isinstance(actions, Mapping) or (
        isinstance(actions, tuple) and isinstance(envs.single_action_space, gym.spaces.Tuple)
    )
    try:
        each = list(iterate(envs.action_space, actions) if nested else actions)
    except (TypeError, LookupError, ValueError) as error:
        raise InputError(
            f"These are not actions for {envs.num_envs} envs: {describe(error)}. Give a batch of "
            f"{envs.single_action_space}."
        ) from None
    if len(each) != envs.num_envs:
        raise InputError(f"{envs.num_envs} envs need {envs.num_envs} actions, not {len(each)}.")
    return each


def split_observations(envs: VectorEnv[Any, Any, Any], observations: Any) -> list[Any]:
    return list(iterate(envs.observation_space, observations))


def batched(space: gym.Space[Any], values: Sequence[Any]) -> Any:
    room: Any = create_empty_array(space, len(values))
    return concatenate(space, values, room)


def final_observation(envs: VectorEnv[Any, Any, Any], info: Any, before: Any, after: Any) -> Any:
    """Return the last observation of an episode whose env reset itself within the step.

    `before` is the env's observation before the step, and `after` is its observation after the
    reset.
    """
    remedy = "Use another autoreset mode"
    if "final_obs" not in info:
        raise InputError(
            "The vector env resets within a step, but its info has no final_obs, so an episode "
            f"would lack its last observation. {remedy}."
        )
    # Batching gives it the type that the other observations got.
    copies = batched(envs.single_observation_space, [info["final_obs"]] * envs.num_envs)
    last = split_observations(envs, copies)[0]
    # Gymnasium does not copy final_obs before the reset, so the env may have overwritten it.
    if not np.isscalar(last) and _same(last, after) and not _same(last, before):
        raise InputError(
            "An episode's final_obs is the first observation of the next, so the env seems to have "
            f"written over it. {remedy}, or have the env return a new array each time."
        )
    return last


def _same(one: Any, other: Any) -> bool:
    return data_equivalence(one, other, exact=True)


def info_at(infos: Any, index: int) -> dict[str, Any]:
    """Return one env's info.

    Gymnasium puts a mask `_key` beside each key, for the envs that gave it.
    """
    if isinstance(infos, list):
        return dict(infos[index])
    info = {}
    for key, values in infos.items():
        is_mask = isinstance(key, str) and key.startswith("_") and key[1:] in infos
        given = infos.get(f"_{key}")
        if is_mask or not (given is None or given[index]):
            continue
        if isinstance(values, Mapping):
            info[key] = info_at(values, index)
        else:  # A natively vectorised env may also give one value for all its envs.
            shape = getattr(values, "shape", ())
            info[key] = values[index] if shape and shape[0] > index else values
    return info
