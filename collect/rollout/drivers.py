"""Drivers give separate envs and vector envs one interface for the rollout loop."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from demoreel.collect.recording.batches import info_at, split_observations
from demoreel.collect.recording.decision import Decision
from demoreel.collect.recording.episodes import Recording
from demoreel.collect.recording.vector import VectorRecorder
from demoreel.schemas.episode import checked_seed


class SeedQueue(Iterator[int]):
    """The seeds that are still to be played. It takes a seed from its source only when needed."""

    def fill(self, seeds: Iterable[int]) -> None:
        self._source, self._waiting = iter(seeds), deque[int]()

    def put_back(self, seed: int) -> None:
        self._waiting.appendleft(seed)

    def __bool__(self) -> bool:
        self._waiting += islice(self._source, not self._waiting)
        return bool(self._waiting)

    def __next__(self) -> int:
        if not self:
            raise StopIteration
        return self._waiting.popleft()


class Driver(Protocol):
    """Resets and steps the envs. Each list has an item for each env."""

    recordings: list[Recording]
    seeds: list[int | None]  # The seed of each env's latest episode.
    observations: list[Any]
    infos: list[Any]

    def begin(self) -> None:
        """Reset the envs that will not do so by themselves, while there are seeds."""

    def step(self, decisions: Sequence[Decision | None]) -> None:
        """Step each env. An env with no running episode has None as its decision."""


class EnvsDriver:
    """Drives one env, or several in this process. An env with no episode left is not stepped."""

    def __init__(
        self, envs: Sequence[gym.Env[Any, Any]], recordings: list[Recording], queue: SeedQueue
    ) -> None:
        self._envs, self.recordings, self._queue = envs, recordings, queue
        self.seeds: list[int | None] = [None] * len(envs)
        self.observations: list[Any] = [None] * len(envs)
        self.infos: list[Any] = [None] * len(envs)

    def begin(self) -> None:
        for at, recording in enumerate(self.recordings):
            if not recording.is_running and self._queue:
                seed, now = checked_seed(next(self._queue)), time.time()
                self.seeds[at] = seed
                recording.before_reset()
                first = self.observations[at], self.infos[at] = self._envs[at].reset(seed=seed)
                recording.begin(*first, seed=seed, started_at=now)

    def step(self, decisions: Sequence[Decision | None]) -> None:
        for at, (recording, decision) in enumerate(zip(self.recordings, decisions, strict=True)):
            if decision:
                for_env = recording.propose(decision)
                try:
                    recording.add(*(result := self._envs[at].step(for_env)))
                except BaseException as error:
                    recording.fail(error)
                    raise
                self.observations[at], *_, self.infos[at] = result


class VectorDriver:
    """Drives a vector env, through a recorder that takes its seeds from the same queue."""

    def __init__(self, recorder: VectorRecorder, queue: SeedQueue) -> None:
        self._recorder, self._queue = recorder, queue
        self.recordings, self.seeds = recorder._recordings, recorder._seeds
        self.observations: list[Any] = []
        self.infos: list[Any] = []

    def begin(self) -> None:
        is_idle = not any(each.is_running for each in self.recordings)
        if is_idle and not self._recorder._is_waiting and self._queue:
            self._keep(*self._recorder.reset())

    def step(self, decisions: Sequence[Decision | None]) -> None:
        observations, _, terminated, truncated, infos = self._recorder.step(decisions)
        ended = np.logical_or(terminated, truncated)
        if self._recorder._autoreset == AutoresetMode.DISABLED and ended.any():
            observations, fresh = self._recorder.reset(options={"reset_mask": ended})
            infos = [info_at(fresh if is_new else infos, at) for at, is_new in enumerate(ended)]
        self._keep(observations, infos)

    def _keep(self, observations: Any, infos: Any) -> None:
        self.observations = split_observations(self._recorder, observations)
        self.infos = [info_at(infos, at) for at in range(self._recorder.num_envs)]
