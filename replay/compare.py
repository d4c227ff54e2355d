"""Bit-for-bit comparison of a stored value with a replayed one."""

from typing import Any

import numpy as np


def difference(stored: Any, replayed: Any) -> str | None:
    """How two values differ, or None if they do not. NaN equals NaN."""
    if not isinstance(stored, np.ndarray | np.generic):
        return None if stored == replayed else f"stored {stored!r}, replayed {replayed!r}"
    was, now = np.asarray(stored), np.asarray(replayed, stored.dtype)
    if was.tobytes() == now.tobytes():
        return None
    bits = f"u{was.itemsize}"
    # Processors differ in which NaN they make.
    differs = (was.view(bits) != now.view(bits)) & ~(np.isnan(was) & np.isnan(now))
    if not differs.any():
        return None
    first = tuple(np.argwhere(differs)[0].tolist())
    values = f"stored {was[first]!s}, replayed {now[first]!s}"
    if not was.shape:
        return values
    return f"{differs.sum():,} of {was.size:,} values differ; at {list(first)}, {values}"
