"""The wrapper that records a vector env."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper
from numpy.typing import NDArray

from demoreel.collect.recording.batches import (
    batched,
    final_observation,
    info_at,
    split_actions,
    split_observations,
)
from demoreel.collect.recording.destination import destination_for
from demoreel.collect.recording.episodes import Recording, guess_for, template_of
from demoreel.collect.recording.provenance import provenance
from demoreel.collect.recording.recorder import SeedSource
from demoreel.collect.recording.slots import Envs, altering_wrappers, slots_of
from demoreel.collect.stable_baselines import as_gymnasium
from demoreel.dataset.format.root import StorePath
from demoreel.schemas.arguments import whole
from demoreel.schemas.columns import Mode
from demoreel.schemas.episode import checked_seed
from demoreel.schemas.errors import InputError
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.plain import to_plain
from demoreel.schemas.rates import checked_rate
from demoreel.schemas.schemes import ControlValues
from demoreel.schemas.spec import CodecChoice

Mask = NDArray[np.bool_]

_OF_THE_LAST = ("final_obs", "final_info")  # These keys belong to the episode that ended.


class VectorRecorder(VectorWrapper):
    """A wrapper that records the episodes of a vector env, with the guarantees of `Recorder`.

    It works in any autoreset mode. When an env resets itself, the recorder resets it again with a
    seed, so that the episode can be replayed alone.

    Args:
        envs: The vector env.
        store: The store's path or URL. The store is made if it does not exist.
        frames: The frame codec, or its name. The default is the store's codec.
        action_codec: The action codec, or its name. The default is the store's codec, or the env's
            for a new store.
        seeds: Seeds for the episodes, in the order in which they begin. When the seeds run out, no
            more episodes are recorded.
        mode: "agent", "human" or "dagger", as for `Recorder`.
        task: The task's text. The default is the env's own.
        fps: Steps a second. The default is the env's own rate.
        policy: The policy's name, to record with each episode.
        expert: The expert's name, to record with each episode.
        human: The human's name, to record with each episode.
        round: The DAgger round, to record with each episode.
        beta: The probability that the expert acts, to record with each episode.
        metadata: Any plain data, to record with each episode.

    Example:
        envs = gym.make_vec("CartPole-v1", 4, vectorization_mode="sync")
        with demoreel.VectorRecorder(envs, "data/poles") as recorded:
            recorded.reset(seed=0)
            for _ in range(20):
                recorded.step(recorded.action_space.sample())
    """

    def __init__(
        self,
        envs: Envs,
        store: StorePath,
        *,
        frames: str | FrameCodec | None = None,
        action_codec: CodecChoice = None,
        seeds: Iterable[int] | None = None,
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
        if not isinstance(envs := as_gymnasium(envs), VectorEnv):
            raise InputError(
                f"This needs a gymnasium.vector.VectorEnv, not a {type(envs).__name__}. "
                "For one env, use demoreel.Recorder."
            )
        super().__init__(envs)
        template = template_of(mode, task, policy, expert, human, round, beta, metadata)
        fps = checked_rate(fps)
        self._autoreset = _autoreset_mode(envs)
        self._slots = slots_of(envs)
        self._seeds: list[int | None] = [None] * envs.num_envs  # Each env's latest seed.
        destination = destination_for(self._slots[0], store, action_codec, frames)
        guess = guess_for(mode, policy, expert, human)
        self._recordings = [
            Recording(slot, destination, template, guess, fps) for slot in self._slots
        ]
        names = tuple(type(wrapper).__name__ for wrapper in altering_wrappers(envs))
        self._wrappers = [provenance(slot)["wrappers"] + names for slot in self._slots]
        self._separate = isinstance(envs.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        self._bare = self._separate and not names
        self._given = None if seeds is None else iter(seeds)
        self._drawn = [SeedSource() for _ in self._slots]
        # The envs that reset at the next step.
        self._will_reset: Mask = np.zeros(envs.num_envs, bool)
        self._before: list[Any] = []  # The observations before the step, in SAME_STEP mode.
        self._idle_action = envs.single_action_space.sample()

    @property
    def episode_ids(self) -> list[str | None]:
        """The id of each env's running episode, or None for an env that is between episodes."""
        return [each.episode_id if each.is_running else None for each in self._recordings]

    @property
    def _is_waiting(self) -> bool:
        """Whether an env will spend its next step on a reset."""
        return bool(self._will_reset.any())

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Any = None
    ) -> tuple[Any, Any]:
        """Reset the envs, and begin new episodes.

        Args:
            seed: One seed for each env, or a single seed, in which case env i gets `seed` + i.
            options: The envs' reset options. To reset only some envs, give a NumPy array of bools
                as `options["reset_mask"]`.

        Example:
            envs = gym.make_vec("CartPole-v1", 2, vectorization_mode="sync")
            with demoreel.VectorRecorder(envs, "data/poles") as recorded:
                observations, infos = recorded.reset(seed=[10, 20])
        """
        own = {key: value for key, value in (options or {}).items() if key != "reset_mask"}
        mask = self._checked_mask((options or {}).get("reset_mask"))
        stored = to_plain(own) if options is not None and (own or mask.all()) else None
        seeds = self._choose(mask, seed)
        for index in _where(mask):
            self._recordings[index].before_reset()
        given: Any = seeds if self._separate else next(iter(seeds)) if seed is None else seed
        observations, infos = self.env.reset(seed=given, options=options and dict(options))
        if not _forgets_resets(self.env):
            self._will_reset &= ~mask
        self._begin(mask, seeds, observations, infos, seeded=self._separate, options=stored)
        self._remember(observations)
        return observations, infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        """Step all the envs, and record the step. Once this has returned, a kill cannot lose it.

        Args:
            actions: A batch of actions, or a list with an action, a `Decision` or `Controls` for
                each env.

        Example:
            envs = gym.make_vec("CartPole-v1", 2, vectorization_mode="sync")
            with demoreel.VectorRecorder(envs, "data/poles") as recorded:
                recorded.reset(seed=0)
                observations, rewards, terminated, truncated, infos = recorded.step([0, 1])
        """
        running = [each.is_running for each in self._recordings]
        if not any(running) and not self._is_waiting:
            raise gym.error.ResetNeeded("No episode is running. Call reset() before step().")
        proposals = zip(self._recordings, split_actions(self.env, actions), strict=True)
        batch = self._batch([self._propose(each, action) for each, action in proposals])
        with self._failing_together():
            observations, rewards, terminated, truncated, infos = self.env.step(batch)
            ended, was_reset = np.logical_or(terminated, truncated), self._will_reset
            each_seen = split_observations(self.env, observations)
            for index in _where(running & ~was_reset):
                outcome = rewards[index], bool(terminated[index]), bool(truncated[index])
                self._add(index, each_seen[index], outcome, info_at(infos, index))
            self._will_reset = ended & (self._autoreset == AutoresetMode.NEXT_STEP)
            begun = ended if self._autoreset == AutoresetMode.SAME_STEP else was_reset
            if begun.any():
                observations, infos = self._after_autoreset(begun, observations, infos)
        self._remember(observations)
        return observations, rewards, terminated, truncated, infos

    def close(self, **options: Any) -> None:
        """Stop recording, and close the envs.

        Args:
            **options: Passed on to the vector env's `close`.

        Example:
            envs = gym.make_vec("CartPole-v1", 2, vectorization_mode="sync")
            recorded = demoreel.VectorRecorder(envs, "data/poles")
            recorded.close()
        """
        try:
            self.stop()
        finally:
            super().close(**options)

    def stop(self) -> None:
        """Stop recording and wait for the commits, but leave the envs open."""
        for recording in self._recordings:
            recording.stop()

    def set_task(self, task: str | None, index: int | None = None) -> None:
        """Set the task of the episodes that begin from now on.

        Args:
            task: The task's text, or None for the env's own task.
            index: The env to set it for. By default it is set for all the envs.

        Example:
            envs = gym.make_vec("CartPole-v1", 2, vectorization_mode="sync")
            with demoreel.VectorRecorder(envs, "data/poles") as recorded:
                recorded.set_task("Lean to the left.", index=0)
                recorded.reset(seed=0)
        """
        chosen = None if index is None else whole("index", index, 0, self.num_envs - 1)
        for recording in self._recordings if chosen is None else [self._recordings[chosen]]:
            recording.set_task(task)

    def fail(self, error: BaseException) -> None:
        """End all the running episodes because of an exception, and keep their steps.

        Args:
            error: The exception. The episodes end as "error", or as "interrupted" for Ctrl-C.

        Example:
            envs = gym.make_vec("CartPole-v1", 2, vectorization_mode="sync")
            with demoreel.VectorRecorder(envs, "data/poles") as recorded:
                recorded.reset(seed=0)
                recorded.step([0, 1])
                recorded.fail(RuntimeError("The model ran out of memory."))
        """
        for recording in self._recordings:
            recording.fail(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: Any) -> None:
        if details[1] is not None:
            self.fail(details[1])
        self.close()

    @contextmanager
    def _failing_together(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.fail(error)
            raise

    def _remember(self, observations: Any) -> None:
        if self._autoreset == AutoresetMode.SAME_STEP:
            self._before = split_observations(self.env, copy.deepcopy(observations))

    def _propose(self, recording: Recording, action: Any) -> Any:
        return recording.propose(action) if recording.is_running else self._idle_action

    def _batch(self, actions: list[Any]) -> Any:
        space = self.single_action_space
        if any(isinstance(action, ControlValues) for action in actions):
            # Gymnasium only iterates over a batch of arrays, so Controls can pass unrounded.
            if self._bare and space.shape is not None:
                return actions
            round_off = self._slots[0].to_action
            actions = [
                round_off(each) if isinstance(each, ControlValues) else each for each in actions
            ]
        return batched(space, actions)

    def _add(self, index: int, seen: Any, outcome: tuple[Any, bool, bool], info: Any) -> None:
        moved_on = self._autoreset == AutoresetMode.SAME_STEP and any(outcome[1:])
        if moved_on:
            seen = final_observation(self.env, info, self._before[index], seen)
            info = info.get("final_info", {})
        self._slots[index].stepped(info, moved_on)
        self._recordings[index].add(seen, *outcome, info)

    def _after_autoreset(self, mask: Mask, observations: Any, infos: Any) -> tuple[Any, Any]:
        seeds = self._choose(mask, None)
        again, fresh = mask & [seed is not None for seed in seeds], infos
        if self._bare and again.any():
            # Bypass the wrappers, which have already seen the autoreset that this reset replaces.
            base = self.env.unwrapped
            observations, fresh = base.reset(seed=seeds, options={"reset_mask": again})  # type: ignore[arg-type]
            for index in _where(again):
                if isinstance(infos, list):
                    infos[index] |= info_at(fresh, index)
                else:
                    base._add_info(infos, info_at(fresh, index), index)
        self._begin(mask, seeds, observations, fresh, seeded=self._bare)
        return observations, infos

    def _begin(
        self,
        mask: Mask,
        seeds: Sequence[int | None],
        observations: Any,
        infos: Any,
        seeded: bool,
        options: Any = None,
    ) -> None:
        each_seen = split_observations(self.env, observations)
        for index in _where(mask):
            self._seeds[index] = seeds[index]
            if seeds[index] is not None:
                self._slots[index].has_moved_on = False
                info = info_at(infos, index)
                self._recordings[index].begin(
                    each_seen[index],
                    {key: value for key, value in info.items() if key not in _OF_THE_LAST},
                    seed=seeds[index] if seeded else None,
                    reset_options=options,
                    wrappers=self._wrappers[index],
                )

    def _choose(self, mask: Mask, seed: Any) -> list[int | None]:
        """Return a seed for each env, or None for an env that begins no recorded episode."""
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise InputError(f"{self.num_envs} envs need as many seeds, not {len(seed)}.")
            asked = list(seed)
        else:
            asked = [None if seed is None else checked_seed(seed) + i for i in range(self.num_envs)]
        return [self._seed_for(i, asked[i]) if mask[i] else None for i in range(self.num_envs)]

    def _seed_for(self, index: int, asked: int | None) -> int | None:
        if asked is not None or self._given is None:
            return self._drawn[index].choose(asked)
        seed = next(self._given, None)
        return None if seed is None else checked_seed(seed)

    def _checked_mask(self, mask: Any) -> Mask:
        if mask is None:
            return np.ones(self.num_envs, bool)
        if not isinstance(mask, np.ndarray) or (mask.dtype, mask.shape) != (bool, (self.num_envs,)):
            raise InputError(f"reset_mask is a NumPy array of {self.num_envs} bools, not {mask!r}.")
        if not self._separate and self._autoreset != AutoresetMode.DISABLED:
            raise InputError(
                "This vector env may ignore reset_mask and reset all its envs, which would mix "
                "episodes. Leave it out, or use a SyncVectorEnv or an AsyncVectorEnv."
            )
        return mask


def _where(mask: Mask) -> list[int]:
    return [int(index) for index in np.flatnonzero(mask)]


def _autoreset_mode(envs: Envs) -> AutoresetMode:
    """Find the mode. Up to Gymnasium 1.3, all vectors of one env class share their `metadata`."""
    said = envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
    return AutoresetMode(getattr(envs.unwrapped, "autoreset_mode", said))


def _forgets_resets(envs: Envs) -> bool:
    """Without shared memory, Gymnasium's workers still autoreset after they have been reset."""
    base = envs.unwrapped
    return isinstance(base, AsyncVectorEnv) and not base.shared_memory
