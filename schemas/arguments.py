"""Checks the arguments that callers give."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from demoreel.schemas.errors import InputError, choices

Progress = Callable[[Any], Iterable[Any]]  # Wraps a range or a list of work, as tqdm does.


def is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def whole(name: str, value: Any, least: int, most: int | None = None) -> int:
    """Return an integer argument as an int, or raise InputError if it is out of range."""
    if not is_integer(value):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    if value < least or (most is not None and value > most):
        allowed = f"{least:,} or more" if most is None else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be {allowed}, not {value:,}.")
    return int(value)


def names_in(argument: str, given: object, example: str) -> list[str]:
    """Return a list of names, from an argument that is one name or several."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{argument} is a name such as {example!r}, or a list, not {given!r}.")
    return list(map(str, names))


def require_one_of(argument: str, value: object, known: Collection[str]) -> None:
    if not (isinstance(value, str) and value in known):
        raise InputError(f"{argument} cannot be {value!r}. {choices(value, known)}")


def checked_flag(name: str, value: Any) -> bool | None:
    if not (value is None or (np.ndim(value) == 0 and value in (0, 1))):
        raise InputError(f"{name} is True, False or None, not {value!r}.")
    return None if value is None else bool(value)
