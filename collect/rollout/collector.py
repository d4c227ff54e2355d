"""The job that workers run to collect episodes. Each task is a seed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from demoreel.collect.players.casting import Cast
from demoreel.collect.recording.episodes import Outcome
from demoreel.collect.rollout.envs import close_quietly, made_by
from demoreel.collect.rollout.loop import Rollout
from demoreel.collect.rollout.resuming import AgreedIds
from demoreel.dataset.storage import Root
from demoreel.schemas.episode import EpisodeRecord


@dataclass
class Collector:
    make_env: Callable[[], Any]
    closes_env: bool
    root: Root
    max_steps: int | None
    cast: Cast
    facts: Mapping[str, Any]  # The recorder's keyword arguments.
    videos: Path | None = None
    before: int | None = None  # In a worker, how many episodes the store had as the job began.
    _rollout: Rollout | None = None
    _opened: ExitStack = field(default_factory=ExitStack)

    @property
    def width(self) -> int:
        return len(self._rollout.recordings) if self._rollout else 1

    def template(self) -> EpisodeRecord:
        """Return a record with the facts that all its episodes will share."""
        return self._open().recordings[0].template

    def run(self, tasks: Iterable[int]) -> Iterator[tuple[int, Outcome]]:
        rollout = self._open()
        yield from rollout.play(tasks)
        if destination := rollout.recordings[0].destination:
            destination.flush()

    def close(self) -> None:
        self._rollout = None
        self._opened.close()

    def _open(self) -> Rollout:
        if self._rollout is None:
            env = made_by(self.make_env)
            if self.closes_env:
                self._opened.callback(close_quietly, env)
            settings = self.root, self.cast, self.max_steps, self.videos
            self._rollout = Rollout(env, *settings, **self.facts)
            self._opened.callback(self._stop, self._rollout)
            if self.before is not None:
                ids = AgreedIds(self.root, self.template(), self.before)
                for recording in self._rollout.recordings:
                    recording.id_of = ids
        return self._rollout

    def _stop(self, rollout: Rollout) -> None:
        # Stopping would create the store, but the worker with the first seed must do that.
        destination = rollout.recordings[0].destination
        if self.before is None or (destination and destination.is_open):
            rollout.stop()


@dataclass(frozen=True)
class TemplateJob:
    """A job that fetches a collector's template from a worker, since the env may run only there."""

    collector: Collector

    def run(self, tasks: Iterable[int]) -> Iterator[EpisodeRecord]:
        return (self.collector.template() for _ in tasks)

    def close(self) -> None:
        self.collector.close()
