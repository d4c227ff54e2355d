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
    """Records every episode of an env into a store, which is made if it does not exist.

    Once `step` has returned, killing the process cannot lose that step. An episode is committed
    when it ends; `reset`, `close` or the program's exit commits a running one as interrupted.

    `step` takes an action, a `Decision`, or `Controls` where the env takes them. A bare action is
    the human's in "human" mode and the policy's otherwise. `frames` and `action_codec` default to
    those of the store. The other arguments are recorded with each episode: `policy`, `expert` and
    `human` are the names of who played, and `fps` is the steps a second, by default the env's.

    `mode` is by default the `control_mode` of a game with a window, or else "agent". It becomes
    "dagger" once a human or an expert has helped the policy in an episode, or if both are named.
    From then on the policy's own steps are no labels.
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
        self._seeds = Seeds(declaration_of(self.env).seed)

    @property
    def episode_id(self) -> str | None:
        """Of the episode that the last `reset` began."""
        return self._recording.episode_id

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode. Without a seed one is drawn, from the last seed that was given."""
        seed = self._seeds.choose(seed)
        self._recording.before_reset()
        stored_options = None if options is None else to_plain(dict(options))
        known = {"seed": seed, "reset_options": stored_options, "started_at": time.time()}
        observation, info = self.env.reset(seed=seed, options=options)
        self._recording.begin(observation, info, **known)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Step the env. Once this has returned, a kill cannot lose the step."""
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
        """Give the episodes from the next `reset` on another task. With None, it is the env's."""
        self._recording.set_task(task)

    def end(self, success: bool | None = None) -> None:
        """End the running episode here, as truncated, with an outcome if you know it."""
        self._recording.end(success)

    def discard(self) -> None:
        """Throw the running episode away."""
        self._recording.discard()

    def fail(self, error: BaseException) -> None:
        """End the running episode as an error, or as interrupted if the cause is Ctrl-C."""
        self._recording.fail(error)

    def __exit__(self, *details: Any) -> Literal[False]:
        if details[1] is not None:
            self.fail(details[1])
        self.close()
        return False


class Seeds:
    """Every episode gets one, so that it can be replayed alone."""

    def __init__(self, first: int | None = None) -> None:
        self._source, self._first = np.random.default_rng(), first

    def choose(self, given: int | None) -> int:
        given, self._first = self._first if given is None else given, None
        if given is None:
            return int(self._source.integers(2**31))
        self._source = np.random.default_rng(seed := checked_seed(given))
        return seed
