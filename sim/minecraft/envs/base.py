"""What every Minecraft env does: drive a backend, run commands and callbacks, save and restore."""

import copy
import operator
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar, cast

import gymnasium as gym
from gymnasium import spaces

from demoreel.schemas.arguments import whole
from demoreel.schemas.capabilities import EnvFacts, HashesState, Policy
from demoreel.schemas.codecs import ActionCodec
from demoreel.schemas.columns import Mode
from demoreel.schemas.errors import InputError
from demoreel.schemas.infos import OVERRULED
from demoreel.schemas.rates import TICKS_PER_SECOND
from demoreel.sim.minecraft.bridge.client import SocketBackend
from demoreel.sim.minecraft.callbacks.chain import Callbacks, Chain
from demoreel.sim.minecraft.controls import Controls, as_stored, human_controls_of
from demoreel.sim.minecraft.envs.actions import ActionType
from demoreel.sim.minecraft.envs.backend import (
    Backend,
    BackendObservation,
    BackendTransition,
    NamesItems,
    SavesState,
    SeesMore,
    TakesCommands,
)
from demoreel.sim.minecraft.envs.settings import Senses
from demoreel.sim.minecraft.envs.viewing import PlayerViewMixin

T = TypeVar("T")
Observation = dict[str, Any]
Info = dict[str, Any]
StepTuple = tuple[Observation, float, bool, bool, Info]

_OWN_OPTIONS = ("commands", "state", "world_seed")  # The others are the backend's.
_CAPABILITIES = {TakesCommands: "commands", NamesItems: "item_names"}  # By the bridge's names.


class MinecraftEnv(PlayerViewMixin, gym.Env[Observation, Any]):
    """The base class of the Minecraft envs. Callbacks receive the env as `sim`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012
    task: str | None = None
    control_mode: Mode = "agent"
    # The kind of task. A state that was saved under another kind restores only the world.
    _kind: str

    def __init__(
        self,
        backend: Backend,
        actions: ActionType,
        senses: Senses,
        *,
        frame_skip: int,
        max_episode_steps: int | None,
        render_mode: str | None,
        options: Mapping[str, Any],
        num_empty_frames: int,
    ) -> None:
        self.backend, self.senses = backend, senses
        self.bridge = backend if isinstance(backend, SocketBackend) else None
        self.frame_skip = whole("frame_skip", frame_skip, 1, 1000)
        limit = max_episode_steps
        self.max_episode_steps = limit and whole("max_episode_steps", limit, 1)
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode is 'rgb_array' or None, not {render_mode!r}.")
        self.render_mode = render_mode
        self.metadata = {**self.metadata, "render_fps": TICKS_PER_SECOND / frame_skip}
        self.action_space = actions.space
        self.action_codec: ActionCodec = actions.codec
        self.executed_controls = Controls()
        self.human_controls: Controls | None = None
        self.already_reset = False
        self.world_seed = 0  # A callback may change it, in `before_reset`.
        self._actions, self._options = actions, dict(options)
        self._settling = whole("num_empty_frames", num_empty_frames, 0, 1000)
        self._hashes = backend if isinstance(backend, HashesState) else None
        self._abilities: set[type] = set()  # Checking a Protocol takes longer than a step.
        self._last: BackendTransition | None = None
        self._own_task: str | None = None
        self._steps = 0
        self._commands: list[str] = []  # The commands that have run since the last report.
        self._queued: Sequence[str] = ()
        self._start: dict[str, Any] | None = None
        senses.require(self)
        if self._settling:
            self.require(TakesCommands, "num_empty_frames")

    def _attach(self, parts: Mapping[str, gym.Space[Any]], callbacks: Callbacks) -> None:
        """Attach the callbacks.

        Call this last in a constructor, since they may inspect the whole env.
        """
        self._chain = Chain(callbacks, self)
        self.observation_space = spaces.Dict(
            {**parts, **self.senses.spaces(), **self._chain.spaces}
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Begin an episode, and return its first observation and info.

        Args:
            seed: The episode's seed, which also chooses the world.
            options: Settings for this episode. "biome" is where the player starts, and
                "break_speed" is how many times as fast blocks break. "time", "weather" and
                "difficulty" take the values of those commands. "commands" is a list to run before
                the first observation. "world_seed" chooses the world in place of `seed`.
                "keep_world" keeps the world and renews only the player. "state" continues from a
                state that `save_state` returned.

        Example:
            env = gym.make("demoreel/Survival-v0")
            observation, info = env.reset(seed=0, options={"biome": "desert", "time": "night"})
        """
        given = dict(options or {})
        script, state, chosen = (given.pop(key, None) for key in _OWN_OPTIONS)
        script = self._checked_script(script)
        chosen = None if chosen is None else whole("world_seed", chosen, 0, 2**64 - 1)
        super().reset(seed=seed)
        self._own_task = self.task = self._own_task or self.task  # A callback may have set another.
        self.world_seed = int(self.np_random.integers(2**31 - 1)) if seed is None else seed
        self.world_seed = self.world_seed if chosen is None else chosen
        kept = not self._chain.before_reset() and self.already_reset
        with self._undone_if_refused(needed=bool(script)):
            transition = self._begin(given, kept, state)
            if self._settling and state is None:
                self.wait(self._settling * self.frame_skip)
            implied = len(self._commands)  # Any reset of this env runs these.
            for command in script:
                self.run_command(command)
        observation, info = self.observe() if self._commands or state else self._seen(transition)
        info = transition.info | info
        if self._chain.in_use:
            observation, info = self._chain.after_reset(observation, info, self._refresh)
        self._resume(state)
        if self._chain.in_use:
            self._start = given | self._way_back(kept, state, self._commands[implied:])
        self._commands = []
        return observation, info

    def step(self, action: Any) -> StepTuple:
        """Execute an action, and return the observation, reward, terminated, truncated and info.

        Args:
            action: An action of the env's space, or `Controls`.

        Example:
            env = gym.make("demoreel/Survival-v0")
            env.reset(seed=0)
            observation, reward, terminated, truncated, info = env.step(demoreel.Controls(move_z=1))
        """
        if (last := self._last) is None:
            raise gym.error.ResetNeeded("Call reset() before step().")
        controls, commands = self._interpret(action)
        asked = controls
        if self._chain.in_use:
            controls = self._chain.before_step(controls)
        for command in commands:
            self.run_command(command)
        transition = self.backend.step(
            controls, frame_skip=self.frame_skip, control_mode=self.control_mode
        )
        self._note_controls(controls, transition.info)
        self._steps += 1
        observation, info = self._seen(transition)
        reward, terminated = self._judge(last.observation, transition, info)
        truncated = bool(transition.truncated)
        if self.max_episode_steps and self._steps >= self.max_episode_steps and not truncated:
            truncated, info["truncation_reason"] = True, "max_episode_steps"
        if controls is not asked and controls != asked:
            info[OVERRULED] = True
        if self._commands:
            info["commands"], self._commands = self._commands, []
        result = observation, reward, terminated, truncated, info
        return self._after_step(result) if self._chain.in_use or self._queued else result

    def render(self) -> Any:
        """Return the current picture if `render_mode` is "rgb_array", and otherwise None."""
        if not (self.render_mode and self._last):
            return None
        image = self.senses.render(self.backend)
        return self._chain.render(image)

    def close(self) -> None:
        """Close the backend, and run the callbacks' closing hooks."""
        self._last, self.already_reset = None, False
        self._chain.close(self.backend.close)

    def require(self, ability: type[T] | Any, needed_by: str) -> T:
        """Return the backend, or raise if it lacks an ability such as `TakesCommands`."""
        if self.bridge and ability in _CAPABILITIES:
            self.bridge.require(_CAPABILITIES[ability], needed_by)
        elif ability not in self._abilities and not isinstance(self.backend, ability):
            lacking = "a game behind a socket" if self.bridge else type(self.backend).__name__
            raise InputError(
                f"{needed_by} needs a backend with {ability.__name__}, which {lacking} lacks. "
                "Leave it out, or use the built-in world."
            )
        self._abilities.add(ability)
        return cast(T, self.backend)

    def check_command(self, command: str) -> None:
        backend: TakesCommands = self.require(TakesCommands, f"The command {command!r}")
        backend.check_command(command)

    def run_command(self, command: str) -> None:
        """Run a game command now. The command is recorded, so the episode still replays.

        Args:
            command: The command. docs/world.md lists the commands of the built-in world.

        Example:
            env = gym.make("demoreel/Survival-v0")
            env.reset(seed=0)
            env.unwrapped.run_command("/give @s diamond")
        """
        backend: TakesCommands = self.require(TakesCommands, f"The command {command!r}")
        if self._last is None:
            raise gym.error.ResetNeeded("Call reset() before running a command.")
        backend.run_command(command)
        self._commands.append(command)

    def wait(self, ticks: int) -> None:
        """Let time pass with the controls idle. The wait is recorded as a command.

        Args:
            ticks: How long to wait. A second has 20 ticks.

        Example:
            env = gym.make("demoreel/Survival-v0")
            env.reset(seed=0)
            env.unwrapped.wait(100)
        """
        self.run_command(f"/tick step {ticks}")

    def observe(self) -> tuple[Observation, Info]:
        """Return the current observation and info, without letting a tick pass."""
        backend: TakesCommands = self.require(TakesCommands, "observe()")
        return self._seen(backend.observe())

    def skip_frames(self) -> list[str]:
        """Stop drawing, if replay can check the state hash instead.

        Return the keys that are dropped.
        """
        if not (self._hashes and isinstance(self.backend, SeesMore)):
            return []
        self.senses = replace(self.senses, frames=False, depth=False, segmentation=False)
        return ["rgb", "image", "depth", "segmentation"]

    def queue_commands(self, before: Sequence[str], after: Sequence[str]) -> None:
        """For replay: run the commands before the next step, and queue the commands after it."""
        for command in before:
            self.run_command(command)
        self._queued = after

    def save_state(self) -> dict[str, Any]:
        """Return the state as plain data, for `restore_state` or the reset option "state"."""
        backend: SavesState = self.require(SavesState, "save_state()")
        progress = {"of": self._kind, "steps": self._steps, **self._progress()}
        return {"world": backend.save_state(), "env": progress}

    def restore_state(self, state: Mapping[str, Any]) -> tuple[Observation, Info]:
        """Go back to a saved state without a reset, and return the observation and info.

        No callback runs, and a `Recorder` does not see this. When you record, use
        `reset(options={"state": state})`.

        Args:
            state: A state that `save_state` returned.

        Example:
            env = gym.make("demoreel/Survival-v0").unwrapped
            env.reset(seed=0)
            state = env.save_state()
            env.step(demoreel.Controls(move_z=1))
            observation, info = env.restore_state(state)
        """
        self._begin({}, kept=False, state=state or {})
        seen = self.observe()
        self._resume(state)
        return seen

    def as_action(self, action: Any) -> Any:
        return self._actions.checked(action)

    def to_controls(self, action: Any) -> Controls:
        """Return the controls that an action stands for, given whether a screen is open now.

        Args:
            action: An action of the env's space, or `Controls`.

        Example:
            env = gym.make("demoreel/Survival-v0").unwrapped
            print(env.to_controls(env.action_space.sample()))
        """
        if isinstance(action, Controls):
            return as_stored(action)
        in_screen = bool(self._last and self._last.observation.ui_mode)
        return self._actions.to_controls(action, in_screen)

    def to_action(self, controls: Controls) -> Any:
        """Return the action of the env's space that is nearest to some controls.

        Args:
            controls: The controls.

        Example:
            env = gym.make("demoreel/Survival-v0").unwrapped
            print(env.to_action(demoreel.Controls(move_z=1, yaw_delta=5)))
        """
        return self._actions.to_action(controls)

    def noop_action(self) -> Any:
        """Return the action that does nothing."""
        return self.to_action(Controls())

    def state_hash(self) -> str | None:
        """Return a hash of everything that decides the game's future, or None in a real game."""
        return self._hashes.state_hash() if self._hashes else None

    def facts(self) -> EnvFacts:
        rules = getattr(self.backend, "rules_version", None)
        bridge = self.bridge.facts() if self.bridge else None
        return EnvFacts(self.task, rules, self.frame_skip, self._start, bridge)

    def make_expert(self) -> Policy:
        raise NotImplementedError

    def _checked_script(self, given: Any) -> Sequence[str]:
        script = [given] if isinstance(given, str) else given or []
        for command in script if isinstance(script, Sequence) else [script]:
            self.check_command(command)
        return script

    def _way_back(self, kept: bool, state: Any, commands: list[str]) -> dict[str, Any]:
        """Return the reset options that reach the current state without any callbacks."""
        if kept and isinstance(self.backend, SavesState):  # No seed leads to a used world.
            return {"state": self.save_state()}
        return {"world_seed": self.world_seed, "state": state, "commands": commands}

    def _begin(self, options: dict[str, Any], kept: bool, state: Any) -> BackendTransition:
        if state is not None:
            saver: SavesState = self.require(SavesState, "The option 'state'")
            if not (isinstance(state, Mapping) and "world" in state):
                raise InputError("That state cannot be restored. Give one from save_state().")
            copy.copy(saver).restore_state(state["world"])  # So that a bad one changes nothing.
        options = self._options | options | ({"keep_world": True} if kept else {})
        width, height = self.senses.size if self.senses.frames else (0, 0)
        transition = self.backend.reset(
            seed=self.world_seed, options=options, width=width, height=height
        )
        if state is not None:
            saver.restore_state(state["world"])
        self._last, self.already_reset = transition, True
        self._commands, self._queued, self.executed_controls = [], (), Controls()
        self.human_controls = None
        self._forget(self._progress_in(state), options)
        return transition

    @contextmanager
    def _undone_if_refused(self, needed: bool) -> Iterator[None]:
        """Restore the old world if a command is refused, which may happen only in the new world."""
        can_undo = needed and self.already_reset and isinstance(self.backend, SavesState)
        before = self.save_state() if can_undo else None
        try:
            yield
        except InputError:
            if before:
                self.restore_state(before)
            raise

    def _progress_in(self, state: Any) -> Any:
        progress = state and state.get("env")
        is_own = isinstance(progress, Mapping) and progress.get("of") == self._kind
        return progress if is_own else None

    def _resume(self, state: Any) -> None:
        progress = self._progress_in(state)
        try:
            self._steps = operator.index(progress["steps"]) if progress else 0
            self._restart(progress)
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"That state's task is damaged: {error!r}.") from error

    def _note_controls(self, given: Controls, info: Info) -> None:
        """Note the executed controls, which differ from `given` if a person took over."""
        self.human_controls = human_controls_of(info)
        executed = info.get("executed_action") if info.get("control_source") == "human" else None
        self.executed_controls = (
            Controls.from_mapping(executed) if executed else self.human_controls or given
        )

    def _after_step(self, result: StepTuple) -> StepTuple:
        queued, self._queued = self._queued, ()
        for command in queued:
            self.run_command(command)
        last = self._last
        observation, reward, terminated, truncated, info = self._chain.after_step(
            result, self._refresh
        )
        if self._commands:
            info["commands_after"], self._commands = self._commands, []
        if self._last is not last:
            assert self._last
            terminated = terminated or self._last.terminated
        return observation, reward, terminated, truncated, info

    def _refresh(self, since: int) -> tuple[int, tuple[Observation, Info] | None]:
        """Return the count of commands, and a new observation and info if the count has grown."""
        return len(self._commands), self.observe() if len(self._commands) > since else None

    def _seen(self, transition: BackendTransition) -> tuple[Observation, Info]:
        self._last, seen = transition, transition.observation
        self._follow(transition.events)
        observation = self._observation(seen)
        self.senses.add_to(observation, self.backend)
        return observation, {
            **transition.info,
            "tick": seen.tick,
            "world_seed": seen.world_seed,
            "events": list(transition.events),
            "control_mode": self.control_mode,
        }

    def _interpret(self, action: Any) -> tuple[Controls, Sequence[str]]:
        """Return the controls and commands that an action causes now."""
        return self.to_controls(action), ()

    def _observation(self, seen: BackendObservation) -> Observation:
        raise NotImplementedError

    def _follow(self, events: Any) -> None:
        """Update the task's progress from the game's events."""

    def _forget(self, progress: Any, options: dict[str, Any]) -> None:
        """At a reset, clear what observations remember, or restore it from a saved state."""

    def _judge(
        self, previous: BackendObservation, now: BackendTransition, info: Info
    ) -> tuple[float, bool]:
        """Return the reward, and whether the episode has ended."""
        raise NotImplementedError

    def _progress(self) -> dict[str, Any]:
        """Return the task's progress as plain data."""
        raise NotImplementedError

    def _restart(self, progress: Any) -> None:
        """Restore the task from the result of `_progress`, or start it afresh given None."""
        raise NotImplementedError
