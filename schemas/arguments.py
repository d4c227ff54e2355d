"""Checks on what callers give."""

from typing import Any

import numpy as np

from demoreel.schemas.errors import InputError


def whole(name: str, value: Any, least: int, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    if value < least or (most is not None and value > most):
        allowed = f"{least:,} or more" if most is None else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be {allowed}, not {value:,}.")
    return int(value)
