"""The wrapper that records any Gymnasium env."""

import time
from collections.abc import Mapping
from typing import Any, Literal, SupportsFloat

import gymnasium as gym
import numpy as np

from demoreel.collect.recording.destination import destination_for
from demoreel.collect.recording.episodes import Recording, guess_for, template_of
from demoreel.dataset.format.root import StorePath
from demoreel.schemas.adapters import adapted
from demoreel.schemas.capabilities import HasWindow, core_of, declaration_of
from demoreel.schemas.columns import Mode
from demoreel.schemas.episode import checked_seed
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.plain import to_plain
from demoreel.schemas.rates import checked_rate
from demoreel.schemas.spec import CodecChoice


class Recorder(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """A Gymnasium wrapper that records every episode of an env into a store.

    Once `step` has returned, killing the process cannot lose that step. An episode is committed
    when it ends. If you reset, close or exit during an episode, it is committed as interrupted.

    Args:
        env: The env to record. It may also have the old Gym API, or be a simulator that has an
            adapter.
        store: The store's path or URL. The store is made if it does not exist.
        frames: The frame codec, or its name. The default is the store's codec.
        action_codec: The action codec, or its name. The default is the store's codec, or the env's
            for a new store.
        mode: "agent", "human" or "dagger", which decides whose actions are labels. The default is
            the `control_mode` of a game with its own window, or else "agent". A default of "agent"
            becomes "dagger" once a human or an expert has helped the policy, or if you name both a
            policy and a teacher. From then on, the policy's own actions are not labels.
        task: The task's text. The default is the env's own.
        fps: Steps a second. The default is the env's own rate.
        policy: The policy's name, to record with each episode.
        expert: The expert's name, to record with each episode.
        human: The human's name, to record with each episode.
        round: The DAgger round, to record with each episode.
        beta: The probability that the expert acts, to record with each episode.
        metadata: Any plain data, to record with each episode.

    Example:
        with demoreel.Recorder(gym.make("CartPole-v1"), "data/poles", task="Balance.") as env:
            observation, info = env.reset(seed=0)
            done = False
            while not done:
                _, reward, terminated, truncated, info = env.step(env.action_space.sample())
                done = terminated or truncated
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        store: StorePath,
        *,
        frames: str | FrameCodec | None = None,
        action_codec: CodecChoice = None,
        mode: Mode | None = None,
        task: str | None = None,
        fps: float | None = None,
        policy: str | None = None,
        expert: str | None = None,
        human: str | None = None,
        round: int | None = None,
        beta: float | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(adapted(env))
        core = core_of(self.env)
        if isinstance(core, HasWindow) and core.control_mode != "agent":
            mode = mode or core.control_mode
        facts: dict[str, Any] = {"mode": mode, "task": task, "round": round, "beta": beta}
        facts |= {"policy": policy, "expert": expert, "human": human, "metadata": metadata}
        template, fps = template_of(**facts), checked_rate(fps)
        destination = destination_for(self.env, store, action_codec, frames)
        facts |= {"store": destination and destination.root, "fps": fps}
        facts |= {"action_codec": action_codec, "frames": frames}
        gym.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **facts)
        self._recording = Recording(
            self.env, destination, template, guess_for(mode, policy, expert, human), fps
        )
        self._seeds = SeedSource(declaration_of(self.env).seed)

    @property
    def episode_id(self) -> str | None:
        """The id of the episode that the last `reset` began."""
        return self._recording.episode_id

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the env, and begin a new episode.

        Args:
            seed: The episode's seed. If you give none, a seed is drawn and recorded. The drawn
                seeds follow from the last seed that you gave.
            options: The env's reset options. They are recorded for replay.

        Example:
            with demoreel.Recorder(gym.make("CartPole-v1"), "data/poles") as env:
                observation, info = env.reset(seed=0)
        """
        seed = self._seeds.choose(seed)
        self._recording.before_reset()
        stored_options = None if options is None else to_plain(dict(options))
        known = {"seed": seed, "reset_options": stored_options, "started_at": time.time()}
        observation, info = self.env.reset(seed=seed, options=options)
        self._recording.begin(observation, info, **known)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Step the env, and record the step. Once this has returned, a kill cannot lose it.

        Args:
            action: An action, a `Decision`, or `Controls` if the env takes them. A bare action
                counts as the human's in "human" mode, and otherwise as the policy's.

        Example:
            with demoreel.Recorder(gym.make("CartPole-v1"), "data/poles") as env:
                env.reset(seed=0)
                observation, reward, terminated, truncated, info = env.step(1)
        """
        for_env = self._recording.propose(action)
        try:
            result = self.env.step(for_env)
            self._recording.add(*result)
        except BaseException as error:
            self.fail(error)
            raise
        return result

    def close(self) -> None:
        """Stop recording, and close the env."""
        try:
            self.stop()
        finally:
            super().close()

    def stop(self) -> None:
        """Stop recording and wait for the commits, but leave the env open."""
        self._recording.stop()

    def set_task(self, task: str | None) -> None:
        """Set the task of the episodes that begin from the next `reset` on.

        Args:
            task: The task's text, or None for the env's own task.

        Example:
            with demoreel.Recorder(gym.make("CartPole-v1"), "data/poles") as env:
                env.set_task("Lean to the left.")
                env.reset(seed=0)
        """
        self._recording.set_task(task)

    def end(self, success: bool | None = None) -> None:
        """End the running episode now, as truncated.

        Args:
            success: Whether the episode succeeded, or None if you do not know.

        Example:
            with demoreel.Recorder(gym.make("CartPole-v1"), "data/poles") as env:
                env.reset(seed=0)
                env.step(1)
                env.end(success=True)
        """
        self._recording.end(success)

    def discard(self) -> None:
        """Throw the running episode away."""
        self._recording.discard()

    def fail(self, error: BaseException) -> None:
        """End the running episode because of an exception, and keep its steps.

        Leaving a `with` block through an exception does this for you.

        Args:
            error: The exception. The episode ends as "error", or as "interrupted" for Ctrl-C.

        Example:
            with demoreel.Recorder(gym.make("CartPole-v1"), "data/poles") as env:
                env.reset(seed=0)
                env.step(1)
                env.fail(RuntimeError("The model ran out of memory."))
        """
        self._recording.fail(error)

    def __exit__(self, *details: Any) -> Literal[False]:
        if details[1] is not None:
            self.fail(details[1])
        self.close()
        return False


class SeedSource:
    """Gives every episode a seed, so that each can be replayed alone."""

    def __init__(self, first: int | None = None) -> None:
        self._source, self._first = np.random.default_rng(), first

    def choose(self, given: int | None) -> int:
        given, self._first = self._first if given is None else given, None
        if given is None:
            return int(self._source.integers(2**31))
        self._source = np.random.default_rng(seed := checked_seed(given))
        return seed
