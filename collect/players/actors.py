"""Wraps the policies and experts that propose actions."""

import copy
import inspect
import os
import reprlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from demoreel.collect.naming import blame, find_named
from demoreel.collect.stable_baselines import Predictor
from demoreel.schemas.adapters import installed_expert
from demoreel.schemas.capabilities import EXPERTS, HasExpert, Policy, controls_taker, core_of
from demoreel.schemas.errors import InputError, RolloutError, choices
from demoreel.schemas.leaves import as_numbers
from demoreel.schemas.masks import ACTION_MASK, Mask, playable

ENVS_OWN = (*EXPERTS, "random")  # The names of policies that need the env.


class Actor:
    """Wraps any callable as a policy.

    If the callable has a `reset` method, that is called before each episode. If it has a parameter
    named `action_mask`, that parameter gets the legal actions, or None if the env gives no mask. If
    it has an `overruled` method, that is called after each step in which another action was
    executed.
    """

    def __init__(self, role: str, policy: Policy | str, env: gym.Env[Any, Any] | None) -> None:
        self._role = role
        policy = os.fspath(policy) if isinstance(policy, os.PathLike) else policy
        if env is not None and policy in ENVS_OWN:
            self.policy = _envs_own(str(policy), env)
        else:
            self.policy = _load(policy) if isinstance(policy, str) else policy
        if takes_parameter(predict := getattr(self.policy, "predict", None), "episode_start"):
            self.policy = Predictor(self.policy, takes_parameter(predict, "action_masks"))
        if not callable(self.policy):
            raise InputError(
                f"The {role} must be callable, taking an observation and returning an action. "
                f"It is a {type(self.policy).__name__}."
            )
        if env is not None and callable(check_env := getattr(self.policy, "check_env", None)):
            check_env(env)
        kind = policy if inspect.isroutine(policy) else type(policy)
        own_name = getattr(self.policy, "policy_id", None)
        given_name = policy if isinstance(policy, str) else kind.__qualname__
        # A user's function must not be recorded as a built-in policy.
        if given_name in ENVS_OWN and not isinstance(policy, str):
            given_name = f"{kind.__module__}:{given_name}"
        self.name = own_name if isinstance(own_name, str) else given_name
        self._takes_mask = takes_parameter(self.policy, ACTION_MASK)

    def reset(self, seed: int) -> None:
        if callable(reset := getattr(self.policy, "reset", None)):
            self._call(reset, **({"seed": seed} if takes_parameter(reset, "seed") else {}))

    def __call__(self, observation: Any, action_mask: Mask | None = None) -> Any:
        masks = {ACTION_MASK: copy.copy(action_mask)} if self._takes_mask else {}
        action = self._call(self.policy, observation, **masks)
        if action is None:
            raise RolloutError(f"The {self._role} returned None. It must return an action.")
        return _snapshot(action)

    def overruled(self) -> None:
        if callable(overruled := getattr(self.policy, "overruled", None)):
            self._call(overruled)

    @property
    def subgoal(self) -> str | None:
        """What the policy says that its last action was for."""
        subgoal = getattr(self.policy, "subgoal", None)
        return subgoal if isinstance(subgoal, str) else None

    @property
    def uncertainty(self) -> float:
        """How unsure the policy says that it was of its last action."""
        said = getattr(self.policy, "uncertainty", None)
        number = as_numbers(said)
        if number is None or number.size != 1 or not 0 <= number.item() <= 1:
            raise RolloutError(
                f"To ask for help by a threshold, the {self._role} must set its `uncertainty` to a "
                f"number from 0 to 1 at each call, but it is {reprlib.repr(said)}. Set it, or give "
                "a function of the observation as `ask`."
            )
        return float(number.item())

    def _call(self, function: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            raise blame(f"The {self._role}", error) from error


def takes_parameter(function: Any, parameter: str) -> bool:
    """Say whether a function, or a torch module's `forward`, has a parameter of this name."""
    for called in (function, getattr(function, "forward", None)):
        with suppress(ValueError, TypeError):  # A TorchScript method has no signature.
            if called is not None and parameter in inspect.signature(called).parameters:
                return True
    return False


def _snapshot(action: Any) -> Any:
    """Copy an action. One model may be both policy and expert, and reuse its output buffer."""
    if isinstance(action, Mapping):
        return {key: _snapshot(part) for key, part in action.items()}
    if isinstance(action, tuple | list):
        return [_snapshot(part) for part in action]
    numbers = as_numbers(action)
    return action if numbers is None else numbers.copy()


class RandomPolicy:
    def __init__(self, space: gym.Space[Any]) -> None:
        # Seeding the env's own space would disturb its other users.
        self._space = copy.deepcopy(space)

    def reset(self, seed: int) -> None:
        self._space.seed(seed)

    def __call__(self, observation: Any, action_mask: Mask | None = None) -> Any:
        space = self._space
        if action_mask is None:
            return space.sample()
        if isinstance(space, gym.spaces.MultiDiscrete):
            parts = playable(action_mask, space.nvec.tolist())
            return space.sample(tuple(part.astype(np.int8) for part in parts))
        return space.sample(playable(action_mask, [len(action_mask)])[0].astype(np.int8))


def _envs_own(name: str, env: gym.Env[Any, Any]) -> Any:
    if name == "random":
        return RandomPolicy(env.action_space)
    inner = core_of(env)
    if name == "fair-expert" and not takes_parameter(getattr(inner, "make_expert", None), "fair"):
        raise InputError("This env has no fair expert. Give 'expert', or one of your own.")
    if not isinstance(inner, HasExpert):
        if (installed := installed_expert(env)) is not None:
            return installed
        made = env.unwrapped.spec
        raise InputError(
            f"{made.id if made else 'This env'} has no scripted expert. "
            "Give one of your own, as MODULE:NAME."
        )
    if not controls_taker(env) and env.action_space != inner.action_space:
        raise InputError("The env's expert cannot play through a wrapper that changes actions.")
    # An expert that has no `discrete` parameter gives actions of its env's space anyway.
    variant = name.removesuffix("-expert")
    return inner.make_expert(
        **{variant: True} if takes_parameter(inner.make_expert, variant) else {}
    )


def _load(name: str) -> Any:
    if name.endswith(".safetensors") or (":" not in name and Path(name).is_file()):
        from demoreel.collect.baseline.policy import load_policy  # Only this needs torch.

        return load_policy(name)
    if ":" not in name:
        remedy = choices(name, [*ENVS_OWN, "MODULE:NAME", "CHECKPOINT.safetensors"])
        raise InputError(f"There is no policy {name!r}. {remedy}")
    found = find_named(name)
    try:
        return found() if isinstance(found, type) else found
    except Exception as error:
        raise blame(f"Making {name} with no arguments", error) from error
