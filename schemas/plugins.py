"""Finds what installed packages add to demoreel. The built-in parts use the same entry points.

A store or an env id can only choose among these. Neither can name a module to import.
"""

import importlib.metadata
import logging
from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar

from demoreel.schemas.errors import describe

T = TypeVar("T")


@cache
def installed(group: str, kind: type[T]) -> tuple[T, ...]:
    """Load a group's objects. Other packages' objects come first, so they can replace ours."""
    points = sorted(entry_points(group), key=lambda point: (point.name == "demoreel", point.name))
    return tuple(found for point in points for found in _offered_by(point, kind))


@cache
def entry_points(group: str) -> importlib.metadata.EntryPoints:
    return _all_entry_points().select(group=group)  # type: ignore[no-any-return]


@cache
def _all_entry_points() -> Any:
    return importlib.metadata.entry_points()  # This reads every installed package's metadata.


def _offered_by(point: importlib.metadata.EntryPoint, kind: type[T]) -> Iterator[T]:
    try:
        found = point.load()
        for each in found if isinstance(found, tuple | list) else [found]:
            if not isinstance(each, kind):
                raise TypeError(f"{each!r} is not a demoreel.schemas.{kind.__name__}")
            yield each
    except Exception as error:  # noqa: BLE001  (one broken package must not stop all recording)
        logging.getLogger("demoreel").warning(
            "The entry point %s is left out: %s. Mend or remove it.", point.value, describe(error)
        )
