"""What an env can offer beyond Gymnasium. Any env may implement any of these."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.codecs import ActionCodec
from demoreel.schemas.columns import Mode
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError
from demoreel.schemas.leaves import leaves
from demoreel.schemas.pictures import Holds
from demoreel.schemas.schemes import ControlValues, Scheme
from demoreel.schemas.spaces import describe_space
from demoreel.schemas.spec import CodecChoice, Spec

Policy = Callable[[Any], Any]  # From an observation to an action.
EpisodeKey = Literal["success", "failure", "unmarked", "discard", "take_back", "go_on"]


@runtime_checkable
class TakesControls(Protocol):
    """`step` accepts `Controls` as well as the actions of its space."""

    executed_controls: ControlValues  # What the last step really did.
    action_codec: ActionCodec  # What a new store discretises with.

    def as_action(self, action: Any) -> Any:
        """Whatever `step` accepts as an action, as a member of the space."""

    def to_controls(self, action: Any) -> ControlValues:
        """What an action stands for."""

    def to_action(self, controls: Any) -> Any:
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
    """An env that replays more quickly with no pictures."""

    def skip_frames(self) -> Collection[str]:
        """From the next reset, draw nothing. Returns the keys that observations will then lack."""


@runtime_checkable
class HashesState(Protocol):
    """An env whose replay can be verified beyond what its observations show."""

    def state_hash(self) -> str | None:
        """A digest of all that decides the future, or None where that cannot be known."""


# The names by which a user asks for an env's own expert, and for its variants.
EXPERTS = ("expert", "discrete-expert", "fair-expert")


@runtime_checkable
class HasExpert(Protocol):
    """An env that can be collected with `policy="expert"`."""

    def make_expert(self) -> Policy:
        """A script that plays this env well from any state. Asking it changes nothing.

        If it has a `subgoal` attribute, that is recorded after each call. If this method
        has a parameter `fair`, then "fair-expert" sets it, for an expert that decides only by what
        the observation shows.
        """


@dataclass(frozen=True)
class PlayerView:
    """What a human is looking at."""

    picture: NDArray[np.uint8] | None = None  # RGB, or None to go by the observation's.
    in_screen: bool = False  # So that the mouse is a cursor.
    slot: int = 0  # Of the hotbar.
    words: Mapping[str, Sequence[str]] | None = None  # Lines by heading, in place of any picture.


@runtime_checkable
class DrawsForPlayer(Protocol):
    """An env that can give the play page a larger picture than it records."""

    def player_view(self, width: int, height: int) -> PlayerView:
        """The observation's view, as large as fits in that size. Asking changes nothing."""


@runtime_checkable
class FindsObjects(Protocol):
    """An env that knows what a player has clicked on."""

    def object_at(self, x: float, y: float) -> tuple[str, NDArray[np.bool_]] | None:
        """The name of what is there, if anything, and its mask over the observation's picture.

        The point is in fractions of the picture, from its top left. Asking changes nothing.
        """


@runtime_checkable
class HasWindow(Protocol):
    """A person can play at the game's own window. A step's `info` has their `human_action`."""

    human_controls: ControlValues | None  # Of the last step, if they were in control.

    @property
    def control_mode(self) -> Mode: ...

    def has_window(self) -> bool: ...

    def set_control_mode(self, mode: Mode) -> None:
        """Whose input the next steps take. In "dagger", theirs if there is any."""


@runtime_checkable
class HasEpisodeKeys(Protocol):
    """The game's window may have keys that end, mark and discard an episode."""

    def episode_keys(self, notice: str) -> Sequence[EpisodeKey] | None:
        """Show a notice, and give the keys pressed since the last call, or None if it has none."""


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
    fps: float | None = None  # Steps a second. Without it, a tick is a twentieth of a second.


@runtime_checkable
class DescribesItself(Protocol):
    """An env that adds its task, its rules' version and its tick rate to each record."""

    def facts(self) -> EnvFacts:
        """The facts of the episode that the last `reset` began."""


@dataclass(frozen=True, kw_only=True)
class Declaration:
    """What an env, or its adapter, says of its actions and of how exactly it replays."""

    # Of each choice of a Discrete space, or of each value of an array.
    action_names: Sequence[str] = ()
    action_notes: Sequence[str] = ()  # A line on each choice, for a human who picks from a list.
    action_codec: CodecChoice = None  # For a new store.
    idle_action: Any = None  # The action that does nothing, if there is one.
    scheme: Scheme | None = None  # What each value of a Box of actions means.
    # By an observation's key: the names of a vector's values, and what a picture holds.
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    holds: Mapping[str, Holds] = field(default_factory=dict)
    tolerance: float | None = None  # How far numbers may be off in replay.
    why_inexact: str | None = None  # If it is not promised to replay at all.
    seed: int | None = None  # That it was made with. The first episode has it, unless given one.


@runtime_checkable
class Declares(Protocol):
    """An env that names its actions, or says how exactly it replays."""

    declaration: Declaration


class AdapterWrapper(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Offers capabilities on behalf of the env inside. Replay puts it there again by itself."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)


def wrappers_of(env: gym.Env[Any, Any]) -> list[gym.Wrapper[Any, Any, Any, Any]]:
    """The wrappers round an env, from the outside in."""
    return [env, *wrappers_of(env.env)] if isinstance(env, gym.Wrapper) else []


def core_of(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """What has the capabilities: the env's adapter, or else the env inside all wrappers."""
    return next((w for w in wrappers_of(env) if isinstance(w, AdapterWrapper)), env.unwrapped)


def remaps_actions(env: gym.Env[Any, Any]) -> bool:
    """Whether a wrapper gives actions another meaning than they have to its core."""
    wrapped = any(isinstance(wrapper, gym.ActionWrapper) for wrapper in wrappers_of(env))
    return wrapped or (env is not core_of(env) and env.action_space != core_of(env).action_space)


def controls_taker(env: gym.Env[Any, Any]) -> TakesControls | None:
    core = core_of(env)
    return core if isinstance(core, TakesControls) and not remaps_actions(env) else None


def window_of(env: gym.Env[Any, Any]) -> HasWindow | None:
    core = core_of(env)
    return core if isinstance(core, HasWindow) and core.has_window() else None


def declaration_of(env: gym.Env[Any, Any]) -> Declaration:
    core = core_of(env)
    declared = core.declaration if isinstance(core, Declares) else Declaration()
    if (declared.names or declared.holds) and env.observation_space != core.observation_space:
        declared = replace(declared, names={}, holds={})
    if remaps_actions(env):
        return replace(declared, action_names=(), action_codec=None, idle_action=None, scheme=None)
    return declared


def action_names_of(env: gym.Env[Any, Any]) -> dict[int, str]:
    """Map each choice of a Discrete space to its name, as declared or in the way of Atari."""
    inner, space = env.unwrapped, env.action_space
    if not (isinstance(space, gym.spaces.Discrete) and space == inner.action_space):
        return {}
    meanings = getattr(inner, "get_action_meanings", None)
    own = meanings() if meanings else getattr(inner, "action_names", ())
    names = declaration_of(env).action_names or own
    return dict(enumerate(map(str, names), int(space.start))) if len(names) == space.n else {}


def _idle_action(env: gym.Env[Any, Any]) -> Any:
    if (declared := declaration_of(env).idle_action) is not None or remaps_actions(env):
        return declared
    return next((n for n, name in action_names_of(env).items() if name.lower() == "noop"), None)


def spec_of(env: gym.Env[Any, Any]) -> Spec:
    taker, declared = controls_taker(env), declaration_of(env)
    if not leaves(describe_space(env.action_space)):
        raise InputError("The action space is empty, so there is nothing to demonstrate.")
    return (
        Spec.of(
            env.observation_space,
            env.action_space,
            controls_codec=taker.action_codec if taker else None,
            scheme=declared.scheme,
            action_names=declared.action_names,
        )
        .describing(declared.names, declared.holds)
        .with_codecs(declared.action_codec)
        .with_idle_action(_idle_action(env))
    )


def state_hasher(env: gym.Env[Any, Any]) -> Callable[[], str | None]:
    core = core_of(env)
    return core.state_hash if isinstance(core, HashesState) else lambda: None


def env_facts(env: gym.Env[Any, Any]) -> EnvFacts:
    core = core_of(env)
    return core.facts() if isinstance(core, DescribesItself) else EnvFacts()
