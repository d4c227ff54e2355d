"""One episode, in a form that is the same for every kind of Minari storage."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Keys = tuple[str | int, ...]


@dataclass(frozen=True)
class Values:
    """One array's rows, which can be read more than once."""

    count: int
    rows: Callable[[], Iterator[Any]]


@dataclass(frozen=True)
class StoredEpisode:
    attributes: Mapping[str, Any]
    values: Callable[[Keys], Values]  # Reads a path such as ("observations", "goal", 0).
    infos: Mapping[Keys, Values]


def nested(values: Iterable[tuple[Keys, Any]]) -> dict[Any, Any]:
    """Build nested dicts from pairs of a path and a value."""
    found: dict[Any, Any] = {}
    for path, value in values:
        inner = found
        for key in path[:-1]:
            inner = inner.setdefault(key, {})
        inner[path[-1]] = value
    return found
