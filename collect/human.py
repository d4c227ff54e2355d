"""What passes between the rollout loop and a person."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import gymnasium as gym

from demoreel.schemas.masks import Mask

# To act, to look on while the policy does, or to answer its call.
Duty = Literal["play", "watch", "help"]


@dataclass(frozen=True)
class Status:
    """What a human is told beside the picture."""

    task: str | None
    round: int | None
    episode: int
    episodes: int
    step: int = 0
    reward: float = 0.0  # So far.


@dataclass(frozen=True)
class Move:
    """All that a human did for one step."""

    action: Any  # None if they touched nothing, in an env where every action does something.
    touched: bool
    hands_back: bool = False
    seen_step: int | None = None
    goal: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Verdict:
    """A human ends the episode. One that is not kept is played again."""

    keep: bool
    success: bool | None = None


class Human(Protocol):
    """A person's screen and input devices."""

    name: str  # Recorded with each episode.

    @property
    def quiet_steps(self) -> float:
        """For how long they stay in control without touching anything."""

    def join(self, env: gym.Env[Any, Any], with_policy: bool) -> None:
        """Get ready for an env, or raise InputError if it cannot be played."""

    def show(self, observation: Any, status: Status) -> None:
        """Called with every observation. Step 0 begins an episode."""

    def act(self, duty: Duty, action_mask: Mask | None, proposal: Any) -> Move | Verdict:
        """Wait until the step is due, and give all the input since the last one.

        Unless they only watch, a move has an action or hands back. `proposal` is the policy's.
        """

    def finish(self, verdict: Verdict) -> None:
        """The episode is over, by their own verdict or by the env's."""
