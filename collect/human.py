"""What passes between the rollout loop and a person."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import gymnasium as gym

from demoreel.schemas.errors import RolloutError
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
    limit: int | None = None  # The most steps that the episode can have.
    step: int = 0
    reward: float = 0.0  # So far.

    @property
    def is_last(self) -> bool:
        return self.episode + 1 == self.episodes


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

    @property
    def words(self) -> str:
        outcomes = {True: "as a success", False: "as a failure", None: "with no outcome"}
        return f"Kept {outcomes[self.success]}" if self.keep else "Discarded"


class StoppedError(RolloutError):
    """The human's screen was closed. The running episode is kept as interrupted."""

    episode_id: str | None = None  # Of that episode, if it had a step.


class Human(Protocol):
    """A person's screen and input devices."""

    name: str  # Recorded with each episode.
    rounds: int | None  # How many a DAgger run has, while they teach in one.

    @property
    def quiet_steps(self) -> float:
        """For how long they stay in control without touching anything."""

    def announce(self, text: str, *, progress: float | None = None, last: bool = False) -> None:
        """Say what they are waiting for, and how far it has got. `last` ends their part."""

    def join(self, env: gym.Env[Any, Any], with_policy: bool) -> None:
        """Get ready for an env, or raise InputError if it cannot be played."""

    def show(self, observation: Any, status: Status) -> None:
        """Called with every observation. Step 0 begins an episode."""

    def act(self, duty: Duty, action_mask: Mask | None, proposal: Any) -> Move | Verdict:
        """Wait until the step is due, and give all the input since the last one.

        A move with no action leaves the step to the policy, whose action is `proposal`.
        """

    def reconsider(self, verdict: Verdict, envs_verdict: Verdict | None) -> Verdict | None:
        """Show how the episode is to end, and wait for their answer.

        The same verdict lets it stand, another replaces it, and None takes it back.
        `envs_verdict` is None if they have ended the episode themselves.
        """

    def finish(self, verdict: Verdict) -> None:
        """The episode is over, by their own verdict or by the env's."""
