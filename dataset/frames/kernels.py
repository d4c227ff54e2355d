"""The loops over pixels, compiled by numba. Each is written so that it uses vector instructions.

Import this only where it is needed, since numba takes half a second to load.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])
Bytes = NDArray[np.uint8]

_LANES = 32  # Bytes in a vector.
_at = np.uint64  # An index that numba knows is not negative, or it would test each one.
_int = np.int32


def _compiled(function: F) -> F:
    jit: Any = numba.njit
    try:
        return cast(F, jit(function, nogil=True, cache=True))
    except RuntimeError:  # There is no folder that the cache could be written in.
        return cast(F, jit(function, nogil=True))


def _inlined(function: F) -> F:
    return cast(F, numba.njit(inline="always")(function))


@_compiled
def predict_colours(rows: Bytes, out: Bytes) -> None:
    """Turn rows of RGB into the planes G, R - G and B - G, minus each value's prediction."""
    width = out.shape[2]
    lines = np.zeros((2, 3, width + 1), np.uint8)  # This row and the last, after a column of zeros.
    for y in range(len(rows)):
        row, here, above = rows[y], lines[y & 1], lines[~y & 1]
        green, red, blue = here[0][1:], here[1][1:], here[2][1:]
        for x in range(width):
            value = row[3 * x + 1]
            green[x], red[x], blue[x] = value, row[3 * x] - value, row[3 * x + 2] - value
        for plane in range(3):
            line, now, up = out[plane, y], here[plane], above[plane]
            for x in range(width):
                line[x] = now[x + 1] - now[x] - up[x + 1] + up[x]


@_compiled
def restore_colours(planes: Bytes, rows: Bytes) -> None:
    """Undo `predict_colours`, by summing down the columns and then along the rows."""
    width = planes.shape[2]
    lines = np.zeros((8, _LANES + width), np.uint8)  # Each begins with zeros.
    green, red, blue = lines[3][_LANES:], lines[4][_LANES:], lines[5][_LANES:]
    for y in range(len(rows)):
        for plane in range(3):
            line, down = planes[plane, y], lines[plane][_LANES:]
            for x in range(width):
                down[x] += line[x]
            _running_sum(lines[plane], lines[6], lines[7], lines[3 + plane])
        row = rows[y]
        for x in range(width):
            value = green[x]
            row[3 * x], row[3 * x + 1], row[3 * x + 2] = red[x] + value, value, blue[x] + value


@_inlined
def _running_sum(line: Bytes, fours: Bytes, sixteens: Bytes, out: Bytes) -> None:
    """Take a running sum in three passes, so that no sum depends on another in the same vector."""
    first, stop = _at(_LANES), _at(len(line))
    for x in range(first, stop):
        fours[x] = line[x] + line[x - _at(1)] + line[x - _at(2)] + line[x - _at(3)]
    for x in range(first, stop):
        sixteens[x] = fours[x] + fours[x - _at(4)] + fours[x - _at(8)] + fours[x - _at(12)]
    for x in range(first, stop):
        out[x] = sixteens[x] + sixteens[x - _at(16)] + out[x - _at(_LANES)]


@_compiled
def predict_words(rows: NDArray[Any], channels: int, out: Bytes) -> None:
    """Turn rows of signed integers into zigzag-coded errors, with a plane for each byte."""
    width = rows.shape[1]
    lines = np.zeros((4, channels + width), rows.dtype)
    above, rise, error = lines[0], lines[1], lines[2]
    for y in range(len(rows)):
        row, new = rows[y], rise[channels:]
        for x in range(width):
            new[x], above[x] = row[x] - above[x], row[x]
        for x in range(width):
            error[x] = new[x] - rise[x]
        for plane in range(len(out)):
            line = out[plane, y]
            for x in range(width):
                line[x] = (error[x] << 1 ^ error[x] >> 63) >> 8 * plane


@_compiled
def restore_words(planes: Bytes, channels: int, rows: NDArray[Any]) -> None:
    """Undo `predict_words`."""
    width = rows.shape[1]
    zigzag, above = np.zeros(width, np.uint64), np.zeros(width, rows.dtype)
    for y in range(len(rows)):
        zigzag[:] = 0
        for plane in range(len(planes)):
            line = planes[plane, y]
            for x in range(width):
                zigzag[x] |= _at(line[x]) << _at(8 * plane)
        row = rows[y]
        for channel in range(channels):
            rise = np.int64(0)
            for x in range(_at(channel), _at(width), _at(channels)):
                rise += np.int64(zigzag[x] >> _at(1)) ^ -np.int64(zigzag[x] & _at(1))
                row[x] = above[x] = above[x] + rise


@_compiled
def rgb_to_yuv(rows: Bytes, luma: Bytes, blue: Bytes, red: Bytes) -> None:
    """Convert to limited-range BT.601. Each 2x2 block of pixels gets its mean colour."""
    for y in range(len(luma)):
        row, line = rows[y], luma[y]
        for x in range(len(line)):
            r, g, b = _int(row[3 * x]), _int(row[3 * x + 1]), _int(row[3 * x + 2])
            line[x] = _int(8414 * r + 16519 * g + 3208 * b + (33 << 14)) >> 15
    sums = np.empty(rows.shape[1], np.int16)
    for y in range(len(blue)):
        top, bottom, us, vs = rows[2 * y], rows[2 * y + 1], blue[y], red[y]
        for x in range(len(sums)):
            sums[x] = top[x] + bottom[x]
        for x in range(len(us)):
            r, g = sums[6 * x] + sums[6 * x + 3], sums[6 * x + 1] + sums[6 * x + 4]
            b = sums[6 * x + 2] + sums[6 * x + 5]
            us[x] = _int(14392 * b - 4857 * r - 9535 * g + (257 << 16)) >> 17
            vs[x] = _int(14392 * r - 12052 * g - 2340 * b + (257 << 16)) >> 17


@_compiled
def yuv_to_rgb(luma: Bytes, blue: Bytes, red: Bytes, rows: Bytes) -> None:
    """Undo `rgb_to_yuv`. FFmpeg's fast path rounds down, which makes pictures a level darker."""
    width = rows.shape[1] // 3
    tints = np.empty((3, width + 1), np.int16)  # In 32nds of a level.
    reds, greens, blues = tints[0], tints[1], tints[2]
    for y in range(len(rows)):
        us, vs, line, row = blue[y // 2], red[y // 2], luma[y], rows[y]
        for x in range(0 if y % 2 else (width + 1) // 2):
            u, v = _int(us[x]) - 128, _int(vs[x]) - 128
            reds[2 * x] = reds[2 * x + 1] = _int(13075 * v + 128) >> 8
            greens[2 * x] = greens[2 * x + 1] = _int(128 - 3209 * u - 6660 * v) >> 8
            blues[2 * x] = blues[2 * x + 1] = _int(16525 * u + 128) >> 8
        for x in range(width):
            grey = np.int16(_int(9539 * (_int(line[x]) - 16) + 4224) >> 8)
            row[3 * x] = _level(grey + reds[x])
            row[3 * x + 1] = _level(grey + greens[x])
            row[3 * x + 2] = _level(grey + blues[x])


@_inlined
def _level(value: int) -> np.int16:
    return np.int16(min(max(np.int16(np.int16(value) >> 5), np.int16(0)), np.int16(255)))


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a contiguous, read-only view, so that numba compiles each kernel only once."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
