"""The rate of an episode, in steps a second."""

from numbers import Real
from typing import Any

from demoreel.schemas.errors import InputError

TICKS_PER_SECOND = 20  # For an env that counts ticks and gives no rate.
USUAL_RATE = 20  # For showing an episode whose rate is unknown.
ALIKE_RATES = 0.002  # Rates that differ by less than this share count as one: 29.97 is 30.
_SLOWEST, _FASTEST = 0.01, 10_000


def as_rate(value: Any) -> float | None:
    """Return a value as a rate, or None if it is not a plausible rate."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return float(value) if is_number and _SLOWEST <= value <= _FASTEST else None


def checked_rate(fps: Any) -> float | None:
    if fps is not None and as_rate(fps) is None:
        raise InputError(f"fps is steps a second, from {_SLOWEST} to {_FASTEST:,}, not {fps!r}.")
    return as_rate(fps)


def implied_rate(ticks_per_step: int | None, metadata: dict[str, Any]) -> float | None:
    """Work out the rate of an episode that states none. No episode in format 1 states a rate."""
    return TICKS_PER_SECOND / ticks_per_step if ticks_per_step else as_rate(metadata.get("fps"))
