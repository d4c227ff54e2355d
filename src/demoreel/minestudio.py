"""Records from inside MineStudio's list of callbacks. It imports both `sim` and `collect`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any

from demoreel.collect.recording.decision import Decision
from demoreel.collect.recording.destination import Destination
from demoreel.collect.recording.episodes import Recording, template_of
from demoreel.collect.recording.recorder import SeedSource
from demoreel.dataset.format.root import StorePath, resolve
from demoreel.schemas.columns import Mode
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.spec import CodecChoice
from demoreel.sim.adapters.intercepting import intercepted
from demoreel.sim.adapters.minestudio import MineStudioEnv, adapt, next_seed


class MineStudioCallback:
    """A MineStudio callback that records a `MinecraftSim` into a store.

    It may stand anywhere in the sim's list of callbacks. If the sim has a `PlayCallback`, each step
    records whether the person or the agent had control.

    Args:
        store: The store's path or URL. The store is made if it does not exist.
        frames: The frame codec, or its name. The default is the store's codec.
        action_codec: The action codec, or its name. The default is the store's codec, or the env's
            for a new store.
        mode: "agent", "human" or "dagger". The default is "agent" with no `PlayCallback`, "dagger"
            if the `PlayCallback` has an agent, and "human" if it has none.
        task: The task's text. The default is the text of the sim's `TaskCallback`.
        policy: The policy's name, to record with each episode.
        human: The human's name, to record with each episode.
        metadata: Any plain data, to record with each episode.

    Example:
        # Needs MineStudio and its engine.
        from minestudio.simulator import MinecraftSim
        recording = demoreel.MineStudioCallback("data/played")
        sim = MinecraftSim(action_type="env", callbacks=[recording])
        sim.reset()
        sim.step(sim.noop_action())
    """

    def __init__(
        self,
        store: StorePath,
        *,
        frames: str | FrameCodec | None = None,
        action_codec: CodecChoice = None,
        mode: Mode | None = None,
        task: str | None = None,
        policy: str | None = None,
        human: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        self._destination = resolve(store), action_codec, frames
        self._mode = mode
        self._facts: dict[str, Any] = {"task": task, "policy": policy, "human": human}
        self._facts["metadata"] = metadata
        template_of(**self._facts, mode=mode)  # Check now, before the game's slow start.
        self._followers: dict[int, _Follower] = {}  # Several sims may share one list.

    def __repr__(self) -> str:
        return f"MineStudioCallback({str(self._destination[0])!r})"  # The sim prints it.

    def before_reset(self, sim: Any, reset_flag: bool) -> bool:
        if id(sim) not in self._followers:
            env, play = adapt(sim), next(_play_callbacks(sim), None)
            usual: Mode = "agent" if play is None else "human" if play.agent is None else "dagger"
            template = template_of(**self._facts, mode=self._mode or usual)
            recording = Recording(env, Destination(env, *self._destination), template)
            self._followers[id(sim)] = _Follower(env, recording, play, self._mode == "human")
        self._followers[id(sim)].before_reset()
        return reset_flag

    def before_close(self, sim: Any) -> None:
        if follower := self._followers.pop(id(sim), None):
            follower.stop()

    def after_reset(self, sim: Any, obs: Any, info: Any) -> tuple[Any, Any]:
        return obs, info

    def before_step(self, sim: Any, action: Any) -> Any:
        return action

    def after_step(self, sim: Any, *result: Any) -> tuple[Any, ...]:
        return result

    def before_render(self, sim: Any, image: Any) -> Any:
        return image

    def after_render(self, sim: Any, image: Any) -> Any:
        return image

    def after_close(self, sim: Any) -> None:
        pass


class _Follower:
    """Records one sim by intercepting its `step`, and its engine's `step` and `reset`.

    A callback's hooks are not enough. They see only the work of earlier callbacks, never see an
    exception, and lose a frame when PlayCallback takes a step from inside another step.
    """

    def __init__(self, env: MineStudioEnv, recording: Recording, play: Any, by_human: bool) -> None:
        self._env, self._sim, self._recording = env, env.simulator, recording
        self._play, self._by_human = play, by_human and play is None
        self._seeds = SeedSource()
        self._seed: int | None = None  # The seed of the world that has just been made.
        self._submitted: list[Any] = []  # The action that the sim has not yet sent to the engine.
        self._answered: tuple[Any, Any] | None = None  # The engine's unrecorded action and result.
        self._watching = ExitStack()
        for thing, method, around in (
            (self._sim, "step", self._step),
            (self._sim.env, "step", self._engine_step),
            (self._sim.env, "reset", self._engine_reset),
        ):
            self._watching.enter_context(intercepted(thing, method, around))

    def before_reset(self) -> None:
        self._recording.before_reset()
        self._seed = None  # It stays None if a callback keeps the world.

    def stop(self) -> None:
        self._watching.close()
        self._recording.stop()

    def _engine_reset(self, reset: Callable[[], Any]) -> Any:
        given = next_seed(self._sim)
        self._seed = self._seeds.choose(given)
        if given is None:  # The world is as random as it would have been, but can be made again.
            self._sim.env.seed(self._seed)
        return reset()

    def _step(self, step: Callable[[Any], Any], action: Any) -> Any:
        self._add_as_the_engine_answered()
        if not self._recording.is_running:  # Only now has every callback had its turn at the reset.
            self._recording.begin(*self._env.began(self._sim.obs, self._sim.info), seed=self._seed)
            self._seed = None
        self._submitted = [dict(action) if isinstance(action, Mapping) else None]
        try:
            result = step(action)
            self._add(result)
        except BaseException as error:
            self._add_as_the_engine_answered()
            self._recording.fail(self._env.failure_behind(error) or error)
            raise
        finally:
            self._submitted = []
        return result

    def _engine_step(self, step: Callable[..., Any], *given: Any, **named: Any) -> Any:
        if named or not self._submitted:  # A callback's command, or a reset's empty frames.
            return step(*given, **named)
        (action,) = given
        self._recording.propose(self._decision(self._submitted.pop(), action))
        self._answered = action, (answer := step(action))
        return answer

    def _decision(self, submitted: Any, sent: Any) -> Decision:
        """Work out who chose the action. PlayCallback chooses only if the caller gave no action."""
        chosen = sent if submitted is None else submitted
        action = {key: chosen[key] for key in self._env.action_space if key in chosen}
        at_window = submitted is None and self._play is not None and self._play.switch != "agent"
        if at_window or self._by_human:
            return Decision("human", human=action)
        return Decision("agent", action)

    def _add(self, result: Any) -> None:
        if self._answered:
            (sent, _), self._answered = self._answered, None
            self._recording.add(*self._env.stepped(sent, result))

    def _add_as_the_engine_answered(self) -> None:
        """Record the engine's raw result, for a step whose callbacks will not return a result."""
        if self._answered:
            observation, reward, done, info = self._answered[1]
            observation, info = self._sim._wrap_obs_info(observation, info)  # As callbacks do.
            self._add((observation, reward, done, done, info))


def _play_callbacks(holder: Any) -> Iterator[Any]:
    for callback in getattr(holder, "callbacks", ()):  # A Compose has some too.
        if any(kind.__name__ == "PlayCallback" for kind in type(callback).__mro__):
            yield callback
        yield from _play_callbacks(callback)
