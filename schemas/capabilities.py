"""What an env can offer beyond Gymnasium. Any env may implement any of these Protocols."""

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

Policy = Callable[[Any], Any]  # A policy maps an observation to an action.
EpisodeKey = Literal["success", "failure", "unmarked", "discard", "take_back", "go_on"]


@runtime_checkable
class TakesControls(Protocol):
    """An env whose `step` accepts `Controls` as well as the actions of its space.

    Attributes:
        executed_controls: The controls that the last step really executed.
        action_codec: The codec with which a new store turns this env's controls into actions.
    """

    executed_controls: ControlValues
    action_codec: ActionCodec

    def as_action(self, action: Any) -> Any:
        """Convert any action that `step` accepts into a member of the action space."""

    def to_controls(self, action: Any) -> ControlValues:
        """Return the controls that an action stands for."""

    def to_action(self, controls: Any) -> Any:
        """Return the action that is nearest to these controls."""


@runtime_checkable
class RunsCommands(Protocol):
    """An env that runs game commands, and reports them so that they can be replayed.

    A step's `info` lists the commands that ran before its controls as `commands`, and those that
    ran afterwards as `commands_after`. Neither a command nor a reset option may affect anything
    outside the game.
    """

    def run_command(self, command: str) -> None:
        """Run a command now, and list it in the next step's `info`.

        If the command is invalid, raise InputError and change nothing.
        """

    def queue_commands(self, before: Sequence[str], after: Sequence[str]) -> None:
        """Have the next step run these commands before and after its controls."""


@runtime_checkable
class SkipsFrames(Protocol):
    """An env that replays more quickly if it draws no pictures."""

    def skip_frames(self) -> Collection[str]:
        """Stop drawing from the next reset on. Return the keys that observations will lack."""


@runtime_checkable
class HashesState(Protocol):
    """An env that can hash its state, so that replay checks more than the observations."""

    def state_hash(self) -> str | None:
        """Return a hash of everything that decides the future, or None if that is unknown."""


# The names by which a user asks for an env's own expert, and for its variants.
EXPERTS = ("expert", "discrete-expert", "fair-expert")


@runtime_checkable
class HasExpert(Protocol):
    """An env that has a scripted expert, which `policy="expert"` and `expert="expert"` use."""

    def make_expert(self) -> Policy:
        """Make a policy that plays this env well from any state.

        Calling the policy must not change the env. If the policy has a `subgoal` attribute, that
        text is recorded after each call. If this method has a parameter `fair`, the name
        "fair-expert" sets it to True, to ask for an expert that decides only by what the
        observation shows.
        """


@dataclass(frozen=True)
class PlayerView:
    """What the play page shows to a human. `DrawsForPlayer.player_view` returns it.

    Args:
        picture: An RGB picture. With None, the page shows the observation's picture.
        in_screen: Whether a screen such as an inventory is open, so that the mouse moves a cursor.
        slot: The selected slot of the hotbar.
        words: Lines of text under their headings, to show instead of a picture.

    Example:
        view = demoreel.schemas.PlayerView(picture=np.zeros((360, 640, 3), np.uint8))
    """

    picture: NDArray[np.uint8] | None = None
    in_screen: bool = False
    slot: int = 0
    words: Mapping[str, Sequence[str]] | None = None


@runtime_checkable
class DrawsForPlayer(Protocol):
    """An env that can give the play page a larger picture than it records."""

    def player_view(self, width: int, height: int) -> PlayerView:
        """Draw the observation's view as large as fits in this size, without changing the env."""


@runtime_checkable
class FindsObjects(Protocol):
    """An env that knows what a player has clicked on."""

    def object_at(self, x: float, y: float) -> tuple[str, NDArray[np.bool_]] | None:
        """Return the name of the object at a point, and its mask over the observation's picture.

        The point is in fractions of the picture, from the top left. Return None if nothing is
        there. The call must not change the env.
        """


@runtime_checkable
class HasWindow(Protocol):
    """An env that a person can play at the game's own window.

    A step's `info` has the person's input as `human_action`.
    """

    human_controls: ControlValues | None  # The person's last controls, if they were in control.

    @property
    def control_mode(self) -> Mode: ...

    def has_window(self) -> bool: ...

    def set_control_mode(self, mode: Mode) -> None:
        """Choose whose input the next steps take. In "dagger", any human input wins."""


@runtime_checkable
class HasEpisodeKeys(Protocol):
    """An env whose window may have keys that end, mark and discard an episode."""

    def episode_keys(self, notice: str) -> Sequence[EpisodeKey] | None:
        """Show a notice, and return the keys that were pressed since the last call.

        Return None if the window has no such keys.
        """


@runtime_checkable
class Branches(Protocol):
    """A wrapper whose `reset` replays the first steps of a stored episode."""

    parent: Episode
    parent_step: int  # The number of steps that it replays, counted before any trim.


@dataclass(frozen=True)
class EnvFacts:
    """The facts that an env adds to an episode's record. `DescribesItself.facts` returns them.

    Args:
        task: The text of the task.
        rules_version: The version of the env's rules. Replay reports when it has changed.
        ticks_per_step: The number of game ticks in a step.
        start: Reset options that begin the same episode again without the env's callbacks.
        bridge: What a game behind a socket said about itself, as plain data.
        fps: The number of steps in a second. By default, a tick counts as a twentieth of a second.

    Example:
        facts = demoreel.schemas.EnvFacts(task="Lift the cube.", rules_version="2", fps=30)
    """

    task: str | None = None
    rules_version: str | None = None
    ticks_per_step: int | None = None
    start: dict[str, Any] | None = None
    bridge: dict[str, Any] | None = None
    fps: float | None = None


@runtime_checkable
class DescribesItself(Protocol):
    """An env that adds its task, its rules' version and its rate to each episode's record."""

    def facts(self) -> EnvFacts:
        """Return the facts of the episode that the last `reset` began."""


@dataclass(frozen=True, kw_only=True)
class Declaration:
    """What an env or its adapter says about its actions, its observations and its replay.

    Set it as the env's `declaration` attribute.

    Args:
        action_names: A name for each choice of a Discrete space, or for each value of an array.
        action_notes: A line about each choice, for a human who picks actions from a list.
        action_codec: The default action codec of a new store, or its name.
        idle_action: The action that does nothing, if there is such an action.
        scheme: The control scheme, which says what each value of a Box of actions means.
        names: For each observation key that holds a vector, the names of its values.
        holds: For each observation key that holds a picture, whether that is "photo", "depth",
            "labels" or other "values".
        tolerance: How far numbers may differ in replay. By default they must match bit for bit.
        why_inexact: Why the env may not replay. Replay adds this text when it reports a divergence.
        seed: The seed that the env was made with. The first episode uses it, unless `reset` is
            given a seed.

    Example:
        env = gym.make("CartPole-v1")
        env.unwrapped.declaration = demoreel.schemas.Declaration(action_names=["left", "right"])
        (episode,) = demoreel.collect_episodes(env, "data/poles", policy="random")
        print(episode.spec.action_names)
    """

    action_names: Sequence[str] = ()
    action_notes: Sequence[str] = ()
    action_codec: CodecChoice = None
    idle_action: Any = None
    scheme: Scheme | None = None
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    holds: Mapping[str, Holds] = field(default_factory=dict)
    tolerance: float | None = None
    why_inexact: str | None = None
    seed: int | None = None


@runtime_checkable
class Declares(Protocol):
    """An env that describes its actions, its observations and its replay.

    Attributes:
        declaration: The env's `Declaration`.
    """

    declaration: Declaration


class AdapterWrapper(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """The base class of a wrapper that offers capabilities on behalf of the env inside it.

    An adapter's `adapt` returns such a wrapper. Replay wraps the env again by itself.

    Args:
        env: The env to wrap.

    Example:
        class NamedPole(demoreel.schemas.AdapterWrapper):
            declaration = demoreel.schemas.Declaration(action_names=["left", "right"])
        env = NamedPole(gym.make("CartPole-v1"))
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)


def wrappers_of(env: gym.Env[Any, Any]) -> list[gym.Wrapper[Any, Any, Any, Any]]:
    """List the wrappers around an env, from the outside in."""
    return [env, *wrappers_of(env.env)] if isinstance(env, gym.Wrapper) else []


def core_of(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """Return what has the capabilities: the env's adapter, or else the unwrapped env."""
    return next((w for w in wrappers_of(env) if isinstance(w, AdapterWrapper)), env.unwrapped)


def remaps_actions(env: gym.Env[Any, Any]) -> bool:
    """Say whether a wrapper changes the meaning that actions have to the env inside."""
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
