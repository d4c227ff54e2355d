"""Collecting as a job, whose tasks are seeds."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, Protocol

import gymnasium as gym
from gymnasium.vector import VectorEnv

from demoreel.collect.naming import blame
from demoreel.collect.recording.episodes import Recording
from demoreel.collect.rollout.resuming import Ids
from demoreel.collect.rollout.single import Solo
from demoreel.collect.rollout.vector import Together
from demoreel.dataset.storage import Root
from demoreel.schemas.adapters import adapted
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import DemoreelError, InputError


class Play(Protocol):
    """An env with its players and its recorder."""

    @property
    def recordings(self) -> Sequence[Recording]: ...

    def play(self, seeds: Iterable[int]) -> Iterator[tuple[int, str]]:
        """Each seed with its episode's id, as they end."""

    def stop(self) -> None: ...


@dataclass
class Collector:
    make_env: Callable[[], Any]
    closes_env: bool
    root: Root
    max_steps: int | None
    options: Mapping[str, Any]  # Of `Solo`.
    before: int | None = None  # In a worker, how many episodes the store had as the job began.
    _play: Play | None = None
    _opened: ExitStack = field(default_factory=ExitStack)

    @property
    def width(self) -> int:
        return len(self._play.recordings) if self._play else 1

    def template(self) -> EpisodeRecord:
        """The facts that all its episodes will have."""
        return self._open().recordings[0].template

    def run(self, tasks: Iterable[int]) -> Iterator[tuple[int, str]]:
        play, has_played = self._open(), False
        for played in play.play(tasks):
            has_played = True
            yield played
        if has_played:
            play.recordings[0].destination.writer.flush()

    def close(self) -> None:
        self._play = None
        self._opened.close()

    def _open(self) -> Play:
        if self._play is None:
            self._play = self._play_of(self._env())
            self._opened.callback(self._stop, self._play)
            if self.before is not None:
                ids = Ids(self.root, self.template(), self.before)
                for recording in self._play.recordings:
                    recording.id_of = ids
        return self._play

    def _play_of(self, env: Any) -> Play:
        if not isinstance(env, VectorEnv):
            env = env if self.max_steps is None else gym.wrappers.TimeLimit(env, self.max_steps)
            return Solo(env, self.root, **self.options)
        if self.max_steps is not None:
            raise InputError("A vector env's limit is its envs' own. Give them max_episode_steps.")
        if self.options["human"] is not None or self.options["mode"] == "human":
            raise InputError("A human plays one env, not a vector env.")
        options = {k: v for k, v in self.options.items() if k not in ("human", "episodes")}
        return Together(env, self.root, **options)

    def _env(self) -> Any:
        try:
            env = self.make_env()
        except DemoreelError:
            raise
        except Exception as error:
            raise blame("Making the env", error) from error
        env = env if isinstance(env, VectorEnv) else adapted(env)
        if self.closes_env:
            self._opened.callback(_close, env)
        return env

    def _stop(self, play: Play) -> None:
        # Stopping would make the store, which is for the worker that has the first seed to do.
        if self.before is None or play.recordings[0].destination.is_open:
            play.stop()


@dataclass(frozen=True)
class Survey:
    """Asks a worker for the template, since the env may run only there."""

    collector: Collector

    def run(self, tasks: Iterable[int]) -> Iterator[EpisodeRecord]:
        return (self.collector.template() for _ in tasks)

    def close(self) -> None:
        self.collector.close()


def _close(env: Any) -> None:
    try:
        env.close()
    except Exception as error:  # noqa: BLE001  (the episodes are committed by now)
        logging.getLogger("demoreel").warning("Warning: %s", blame("Closing the env", error))
