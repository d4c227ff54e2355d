"""A task for each episode of a store."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from demoreel.dataset.fetching import fetched
from demoreel.dataset.jobs import Workers
from demoreel.dataset.store import Store
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import Episode

T = TypeVar("T", covariant=True)


class EpisodeFunction(Protocol[T]):
    def __call__(self, episode: Episode) -> T: ...

    def close(self) -> None: ...


def for_each(
    store: Store, reader: EpisodeFunction[T], workers: Workers, progress: Progress
) -> list[T]:
    """Call `reader` on each episode, and return the results in the store's order."""
    return workers.run(
        _EpisodeJob(store, reader),
        range(len(store)),
        lambda at: f"episode {store[at].id}",
        progress,
    )


def map_episodes(
    store: Store, function: Callable[[Episode], T], workers: Workers, progress: Progress
) -> list[T]:
    """As `for_each`, for a function that has nothing to close."""
    return for_each(store, _WithoutClose(function), workers, progress)


@dataclass(frozen=True)
class _WithoutClose(Generic[T]):
    function: Callable[[Episode], T]

    def __call__(self, episode: Episode) -> T:
        return self.function(episode)

    def close(self) -> None:
        pass


@dataclass(frozen=True)
class _EpisodeJob(Generic[T]):
    store: Store
    reader: EpisodeFunction[T]

    def run(self, tasks: Iterable[int]) -> Iterator[T]:
        return map(self.reader, fetched(self.store[index] for index in tasks))

    def close(self) -> None:
        self.reader.close()
