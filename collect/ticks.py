"""The marks along a plot's axis."""

import math


def ticks(low: float, high: float) -> list[float]:
    """Return evenly spaced round numbers that span the range."""
    span = high - low or 1.0
    unit = 10.0 ** math.floor(math.log10(span / 5))
    step = next(unit * n for n in (1, 2, 5, 10) if unit * n >= span / 5.001)
    first = math.floor(low / step)
    return [n * step for n in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]
