"""What robosuite's tasks and RoboCasa's have in common as Gymnasium envs."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.arguments import names_in, require_one_of
from demoreel.schemas.capabilities import Declaration
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.leaves import Leaf
from demoreel.schemas.spaces import Box, describe_space
from demoreel.sim.adapters.robots.actions import GRIPPER, in_order, reorder_actions, scheme_of

Observation = dict[str, Any]
LONGEST_SIDE = 4096  # Of a camera's picture.


@dataclass(frozen=True)
class StepResult:
    observation: Observation
    reward: float
    success: bool
    failure: bool = False  # The simulator has ended the episode.
    out_of_time: bool = False


class RobotEnv(gym.Env[Observation, NDArray[np.float32]], ABC):
    """A robot with one or more tasks. The seed chooses the task, so episodes take them in turn."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012

    def __init__(
        self,
        tasks: Sequence[str],
        limits: Mapping[str, tuple[float, float]],
        action_order: str,
        render_mode: str | None,
        why_inexact: str | None = None,
    ) -> None:
        """`limits` maps each value of an action to its bounds, in the simulator's order."""
        if render_mode is not None:
            require_one_of("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode, self.tasks, self.task = render_mode, tasks, tasks[0]
        self.action_names = in_order(list(limits), action_order)
        low, high = np.array([limits[name] for name in self.action_names], np.float32).T
        self.action_space = gym.spaces.Box(low, high)
        self.declaration = Declaration(
            action_names=self.action_names,
            scheme=scheme_of(self.action_names),
            why_inexact=why_inexact,
        )
        self.grips = False  # Whether the gripper was last told to close.
        self._simulators_names = list(limits)
        described = describe_space(self.action_space)
        assert isinstance(described, Box)
        self._action = Leaf((), described)
        self._observation: Observation | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if options:
            raise InputError(f"This env has no reset options, but was given {options!r}.")
        seed = int(self.np_random.integers(2**31)) if seed is None else seed
        self.task, self.grips, self._observation = self.tasks[seed % len(self.tasks)], False, None
        self._observation = self._begin(seed)
        return self._observation, {"task": self.task, "is_success": False}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._observation is None:
            raise gym.error.ResetNeeded("No episode is running. Call reset() before step().")
        # robosuite writes into the array that it is given.
        values = reorder_actions(
            self._action.acted(action), self.action_names, self._simulators_names
        ).astype(np.float64)
        if GRIPPER in self._simulators_names:
            self.grips = self._closes(values[self._simulators_names.index(GRIPPER)])
        outcome = self._advance(values)
        self._observation, terminated = outcome.observation, outcome.success or outcome.failure
        info = {"task": self.task, "is_success": outcome.success}
        return outcome.observation, outcome.reward, terminated, outcome.out_of_time, info

    def render(self) -> Any:
        """Return the last observation's pictures, side by side."""
        pictures = list((self._observation or {}).get("pixels", {}).values())
        if not (self.render_mode and pictures):
            return None
        tallest = max(map(len, pictures))
        return np.hstack([np.pad(p, ((0, tallest - len(p)), (0, 0), (0, 0))) for p in pictures])

    @abstractmethod
    def screen_right(self) -> NDArray[np.float64]:
        """Return the first camera's rightward direction, as x and y in the base's frame."""

    @abstractmethod
    def _begin(self, seed: int) -> Observation:
        """Reset the simulator to a scene of `self.task`."""

    @abstractmethod
    def _advance(self, action: NDArray[np.float64]) -> StepResult: ...

    @abstractmethod
    def _closes(self, gripper: float) -> bool: ...


def listed(argument: str, given: object, example: str) -> list[str]:
    """Read names that are given in a list, or with commas between them."""
    texts = names_in(argument, given, example)
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]


def require_known(kind: str, names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"There is no {kind} {name!r}. {choices(name, sorted(known))}".strip())


def require_some(kind: str, names: Sequence[str], known: Collection[str]) -> None:
    if not names:
        raise InputError(f"Give at least one {kind}. {choices('', sorted(known))}".strip())
    require_known(kind, names, known)
