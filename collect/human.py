"""The interface between the rollout loop and a person who plays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import gymnasium as gym

from demoreel.schemas.errors import RolloutError
from demoreel.schemas.masks import Mask

# The person plays, watches the policy play, or answers the policy's request for help.
Duty = Literal["play", "watch", "help"]


@dataclass(frozen=True)
class Status:
    """What a human is told beside the picture."""

    task: str | None
    round: int | None
    episode: int
    episodes: int
    limit: int | None = None  # The most steps that the episode can have.
    step: int = 0
    reward: float = 0.0  # The episode's total so far.

    @property
    def is_last(self) -> bool:
        return self.episode + 1 == self.episodes


@dataclass(frozen=True)
class Move:
    """Everything that a human did for one step."""

    action: Any  # None if they touched nothing, in an env where every action does something.
    touched: bool
    hands_back: bool = False
    seen_step: int | None = None
    goal: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Verdict:
    """How an episode is to end. An episode that is not kept is played again."""

    keep: bool
    success: bool | None = None

    @property
    def words(self) -> str:
        outcomes = {True: "as a success", False: "as a failure", None: "with no outcome"}
        return f"Kept {outcomes[self.success]}" if self.keep else "Discarded"


class StoppedError(RolloutError):
    """The human's screen was closed. The running episode is kept as interrupted."""

    episode_id: str | None = None  # The interrupted episode, if it had a step.


class Human(Protocol):
    """A person's screen and input devices."""

    name: str  # Recorded with each episode.
    rounds: int | None  # The number of rounds, while the person teaches in a DAgger run.

    @property
    def quiet_steps(self) -> float:
        """The number of steps for which the person keeps control without any input."""

    def announce(self, text: str, *, progress: float | None = None, last: bool = False) -> None:
        """Tell the person what they are waiting for. `last` means that no episode follows."""

    def join(self, env: gym.Env[Any, Any], with_policy: bool) -> None:
        """Get ready for an env, or raise InputError if it cannot be played."""

    def show(self, observation: Any, status: Status) -> None:
        """Show an observation. This is called for every step, and step 0 begins an episode."""

    def act(self, duty: Duty, action_mask: Mask | None, proposal: Any) -> Move | Verdict:
        """Wait until the step is due, and return all the input since the last step.

        A move with no action leaves the step to the policy, whose action is `proposal`.
        """

    def reconsider(self, verdict: Verdict, envs_verdict: Verdict | None) -> Verdict | None:
        """Show how the episode is to end, and wait for the person's answer.

        Return the same verdict to confirm it, another verdict to replace it, or None to take it
        back. `envs_verdict` is None if the person ended the episode themselves.
        """

    def finish(self, verdict: Verdict) -> None:
        """Tell the person that the episode is over, whether they or the env ended it."""
