"""Checks that several of the loader's arguments share."""

from collections.abc import Collection, Iterable

from demoreel.schemas.errors import InputError, choices


def names_in(argument: str, given: object, example: str) -> list[str]:
    """One name, or several."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{argument} is a name such as {example!r}, or a list, not {given!r}.")
    return list(map(str, names))


def require_one_of(argument: str, value: object, known: Collection[str]) -> None:
    if not (isinstance(value, str) and value in known):
        raise InputError(f"{argument} cannot be {value!r}. {choices(value, known)}")
