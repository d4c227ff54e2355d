"""Checks on what callers give."""

from typing import Any

import numpy as np

from demoreel.schemas.errors import InputError


def is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def whole(name: str, value: Any, least: int, most: int | None = None) -> int:
    if not is_integer(value):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    if value < least or (most is not None and value > most):
        allowed = f"{least:,} or more" if most is None else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be {allowed}, not {value:,}.")
    return int(value)
