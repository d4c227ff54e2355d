"""Calls a policy once a step for all the envs, and gives each env its own action."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from demoreel.collect.naming import blame
from demoreel.collect.players.actors import Actor, takes_parameter
from demoreel.collect.recording.batches import batched, split_actions
from demoreel.collect.recording.slots import Envs
from demoreel.schemas.capabilities import Policy, spec_of
from demoreel.schemas.errors import InputError, RolloutError
from demoreel.schemas.leaves import as_numbers
from demoreel.schemas.masks import Mask


class BatchedPolicy:
    """A policy for many envs. It runs only when a gate wants an action from it."""

    def __init__(
        self, role: str, policy: Policy | str, envs: Envs, slot: gym.Env[Any, Any]
    ) -> None:
        self._role, self._envs = role, envs
        self._actor = Actor(role, policy, slot)
        self.name = self._actor.name
        # Our own policies keep each env's random numbers apart, so they play as they would alone.
        for_envs = getattr(self._actor.policy, "for_envs", None)
        self._players = for_envs(envs.num_envs) if callable(for_envs) else None
        self._all_legal = np.ones(sum(spec_of(slot).choice_counts), bool)
        self._beginning: dict[int, int] = {}  # Each env's seed.
        self._seen: tuple[Mapping[int, Any], Mapping[int, Mask | None]] = {}, {}
        self._actions: Sequence[Any] | Mapping[int, Any] | None = None
        self._is_new = True

    def begin(self, index: int, seed: int) -> None:
        self._beginning[index] = seed

    def show(self, observations: Mapping[int, Any], masks: Mapping[int, Mask | None]) -> None:
        """Take the observations and masks of the envs whose episodes are running."""
        self._seen, self._actions = (observations, masks), None

    def action(self, index: int) -> Any:
        if self._actions is None:
            self._reset()
            self._actions = self._act(*self._seen)
        return self._actions[index]

    def overruled(self, index: int) -> None:
        if callable(overruled := getattr(self._players, "overruled", None)):
            overruled(index)

    def uncertainty(self, index: int) -> Any:
        said = getattr(self._players or self._actor.policy, "uncertainty", None)
        numbers = as_numbers(said)
        one_each = numbers is not None and numbers.size == self._envs.num_envs
        return numbers.flat[index] if numbers is not None and one_each else None

    def _act(self, observations: Mapping[int, Any], masks: Mapping[int, Mask | None]) -> Any:
        if self._players:
            try:
                return self._players(observations, masks)
            except Exception as error:
                raise blame(f"The {self._role}", error) from error
        # An env that is between episodes borrows another's row, and its action is not used.
        rows = [at if at in masks else next(iter(masks)) for at in range(self._envs.num_envs)]
        mask = None
        if any(each is not None for each in masks.values()):
            mask = np.stack([self._all_legal if (m := masks[at]) is None else m for at in rows])
        seen = batched(self._envs.single_observation_space, [observations[at] for at in rows])
        actions = self._actor(seen, mask)
        try:
            return split_actions(self._envs, actions)
        except InputError as error:
            raise RolloutError(f"The {self._role} must act for all envs at once. {error}") from None

    def _reset(self) -> None:
        beginning, self._beginning = self._beginning, {}
        reset = getattr(self._actor.policy, "reset", None)
        if self._players:
            for index, seed in beginning.items():
                self._players.reset(index, seed)
        elif beginning and callable(reset) and takes_parameter(reset, "mask"):
            try:
                reset(mask=np.isin(np.arange(self._envs.num_envs), list(beginning)))
            except Exception as error:
                raise blame(f"The {self._role}", error) from error
        elif self._is_new:  # A later reset would wipe its memory of the running episodes.
            self._actor.reset(min(beginning.values()))
        self._is_new = False


class PolicyForEnv:
    """One env's view of a `BatchedPolicy`. That env's gate uses it as its policy."""

    def __init__(self, policy: BatchedPolicy, index: int) -> None:
        self.policy_id = policy.name
        self._policy, self._index = policy, index

    def reset(self, seed: int) -> None:
        self._policy.begin(self._index, seed)

    def __call__(self, observation: Any) -> Any:
        return self._policy.action(self._index)

    def overruled(self) -> None:
        self._policy.overruled(self._index)

    @property
    def uncertainty(self) -> Any:
        return self._policy.uncertainty(self._index)
