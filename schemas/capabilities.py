"""What an env can offer beyond Gymnasium. Any env may implement any of these."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.codecs import ActionCodec
from demoreel.schemas.columns import Mode
from demoreel.schemas.controls import Controls
from demoreel.schemas.episode import Episode
from demoreel.schemas.spec import Spec

Policy = Callable[[Any], Any]


@runtime_checkable
class TakesControls(Protocol):
    """`step` accepts `Controls` as well as the actions of its space."""

    executed_controls: Controls  # What the last step really did.
    action_codec: ActionCodec  # What a new store discretises with.

    def as_action(self, action: Any) -> Any:
        """Whatever `step` accepts as an action, as a member of the space."""

    def to_controls(self, action: Any) -> Controls:
        """What an action stands for."""

    def to_action(self, controls: Controls) -> Any:
        """The nearest action."""


@runtime_checkable
class RunsCommands(Protocol):
    """A step's `info` lists the `commands` run before its controls, and the `commands_after`.

    Neither a command nor a reset option may reach anything but the game.
    """

    def run_command(self, command: str) -> None:
        """Run it now, or raise InputError and change nothing. The next step lists it."""

    def queue_commands(self, before: Sequence[str], after: Sequence[str]) -> None:
        """Have the next step run these."""


@runtime_checkable
class SkipsFrames(Protocol):
    def skip_frames(self) -> Collection[str]:
        """From the next reset, draw nothing. Returns the keys that observations will then lack."""


@runtime_checkable
class HashesState(Protocol):
    def state_hash(self) -> str | None:
        """A digest of all that decides the future, or None where that cannot be known."""


@runtime_checkable
class HasExpert(Protocol):
    def make_expert(self) -> Policy:
        """A script that plays this env well from any state. Asking it changes nothing.

        If it has a `subgoal` attribute, that is recorded after each call.
        """


@dataclass(frozen=True)
class PlayerView:
    """What a human is looking at."""

    picture: NDArray[np.uint8] | None = None  # RGB, or None to go by the observation's.
    in_screen: bool = False  # So that the mouse is a cursor.
    slot: int = 0  # Of the hotbar.


@runtime_checkable
class DrawsForPlayer(Protocol):
    def player_view(self, width: int, height: int) -> PlayerView:
        """The observation's view, as large as fits in that size. Asking changes nothing."""


@runtime_checkable
class FindsObjects(Protocol):
    def object_at(self, x: float, y: float) -> tuple[str, NDArray[np.bool_]] | None:
        """The name of what is there, if anything, and its mask over the observation's picture.

        The point is in fractions of the picture, from its top left. Asking changes nothing.
        """


@runtime_checkable
class HasWindow(Protocol):
    """A person can play at the game's own window. A step's `info` has their `human_action`."""

    human_controls: Controls | None  # Of the last step, if they were in control.

    def has_window(self) -> bool: ...

    def set_control_mode(self, mode: Mode) -> None:
        """Whose input the next steps take. In "dagger", theirs if there is any."""


@runtime_checkable
class Branches(Protocol):
    """A wrapper whose `reset` replays the first steps of a stored episode."""

    parent: Episode
    parent_step: int  # How many, counted as it was recorded.


@dataclass(frozen=True)
class EnvFacts:
    """What an env adds to the record of an episode."""

    task: str | None = None
    rules_version: str | None = None
    ticks_per_step: int | None = None
    start: dict[str, Any] | None = None  # Reset options that begin it again with no callbacks.
    bridge: dict[str, Any] | None = None  # As plain data.


@runtime_checkable
class DescribesItself(Protocol):
    def facts(self) -> EnvFacts:
        """The facts of the episode that the last `reset` began."""


def wrappers_of(env: gym.Env[Any, Any]) -> list[gym.Wrapper[Any, Any, Any, Any]]:
    """The wrappers round an env, from the outside in."""
    return [env, *wrappers_of(env.env)] if isinstance(env, gym.Wrapper) else []


def controls_taker(env: gym.Env[Any, Any]) -> TakesControls | None:
    """The env inside, if it takes controls and no wrapper gives actions another meaning."""
    inner = env.unwrapped
    remapped = any(isinstance(wrapper, gym.ActionWrapper) for wrapper in wrappers_of(env))
    if isinstance(inner, TakesControls) and not remapped and env.action_space == inner.action_space:
        return inner
    return None


def window_of(env: gym.Env[Any, Any]) -> HasWindow | None:
    inner = env.unwrapped
    return inner if isinstance(inner, HasWindow) and inner.has_window() else None


def spec_of(env: gym.Env[Any, Any]) -> Spec:
    taker = controls_taker(env)
    codec = taker.action_codec if taker else None
    return Spec.of(env.observation_space, env.action_space, minecraft_codec=codec)


def state_hasher(env: gym.Env[Any, Any]) -> Callable[[], str | None]:
    inner = env.unwrapped
    return inner.state_hash if isinstance(inner, HashesState) else lambda: None


def env_facts(env: gym.Env[Any, Any]) -> EnvFacts:
    inner = env.unwrapped
    return inner.facts() if isinstance(inner, DescribesItself) else EnvFacts()
