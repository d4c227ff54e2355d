"""Bit-for-bit comparison of a stored value with a replayed one."""

import math
from typing import Any, NamedTuple

import numpy as np


class Gap(NamedTuple):
    size: float  # The largest difference. It is infinite if no tolerance could cover it.
    detail: str


def difference(stored: Any, replayed: Any) -> Gap | None:
    """Return how two values differ, or None if they are the same. NaN equals NaN."""
    if not isinstance(stored, np.ndarray | np.generic):
        same = stored == replayed
        return None if same else Gap(math.inf, f"stored {stored!r}, replayed {replayed!r}")
    was, now = np.asarray(stored), np.asarray(replayed, stored.dtype)
    if was.tobytes() == now.tobytes():
        return None
    bits = f"u{was.itemsize}"
    # Processors differ in which NaN they make.
    differs = (was.view(bits) != now.view(bits)) & ~(np.isnan(was) & np.isnan(now))
    if not differs.any():
        return None
    gaps = np.abs(was[differs].astype(float) - now[differs])
    size = math.inf if was.dtype == bool or np.isnan(gaps).any() else float(gaps.max())
    first = tuple(np.argwhere(differs)[0].tolist())
    values = f"stored {was[first]!s}, replayed {now[first]!s}"
    if not was.shape:
        return Gap(size, values)
    many = f"{differs.sum():,} of {was.size:,} values differ, by up to {size:.3g}"
    return Gap(size, f"{many}; at {list(first)}, {values}")
