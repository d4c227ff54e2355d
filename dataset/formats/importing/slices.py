"""Reads an episode's rows from a source's large arrays. Pictures are read a block at a time."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.cursor import rows_in_a_block
from demoreel.dataset.formats.exporting.names import plain_names
from demoreel.dataset.formats.importing.request import ImportRequest
from demoreel.dataset.writing.footage import Footage, joined
from demoreel.schemas.errors import InputError
from demoreel.schemas.pictures import SHORTEST_SIDE, channel_axis, sides, suggested_by
from demoreel.schemas.spaces import MOST_VALUES

_MOST_WHOLE_BYTES = 4096  # If rows are no larger than this, a whole episode is read at once.


def rows_of(array: Any, rows: range, name: str) -> NDArray[Any] | Footage:
    """Read some rows of an array, which needs only `shape`, `dtype` and slicing."""
    if not array.shape or rows.stop > array.shape[0]:
        raise InputError(f"{name} has fewer rows than the {rows.stop:,} that are needed")
    if (size := math.prod(array.shape[1:])) > MOST_VALUES:
        raise InputError(f"{name} has rows of over {MOST_VALUES:,} values, which is the limit")
    is_small = size * array.dtype.itemsize <= _MOST_WHOLE_BYTES and not is_picture(array.shape)
    if is_small or not rows:
        return _native(array[rows.start : rows.stop])
    step = rows_in_a_block(size * array.dtype.itemsize)

    def frames() -> Iterator[NDArray[Any]]:
        for start in rows[::step]:
            yield from _native(array[start : min(start + step, rows.stop)])

    sample = np.stack([_native(array[at : at + 1])[0] for at in (rows[0], rows[-1])])
    content = hashlib.sha256(sample.tobytes()).digest()
    footage = Footage(
        (len(rows), *sample.shape[1:]), frames, None, content, False, sample.dtype.name
    )
    is_photo = (
        channel_axis(sample.shape[1:]) and is_picture(sample.shape) and not suggested_by(name)
    )
    if is_photo and sample.dtype.kind == "f" and sample.max() > 1 and _are_bytes(sample):
        return footage.changed(lambda frame: _as_bytes(frame, name))
    return footage


def followed_by(first: Any, last: Any) -> Any:
    """Concatenate two results of `rows_of`."""
    if not isinstance(first, Footage):
        return np.concatenate([first, last])
    final = last.changed(lambda frame: frame.astype(first.dtype))
    return joined(first, lambda: iter([first, final]), len(first) + len(last))


def observed(request: ImportRequest, series: Mapping[str, Any]) -> dict[str, Any]:
    """Give observations valid names, and scale or leave out the pictures as the user has asked."""
    found = {}
    for key, values in zip(plain_names(series), series.values(), strict=True):
        if isinstance(values, Footage) and is_picture(values.shape):
            if not request.with_video:
                continue
            values = _resized(request, values, key)
        found[key] = values
    return found


def take(arrays: dict[str, Any], group: str) -> dict[str, Any]:
    """Remove the arrays that are in a group, and return them by their paths from there."""
    own = [path for path in arrays if path.startswith(f"{group}/")]
    return {path.removeprefix(f"{group}/"): arrays.pop(path) for path in own}


def is_picture(shape: tuple[int, ...]) -> bool:
    """Say whether each row of an array of this shape is a picture."""
    has_sides = len(shape) == 3 or (len(shape) == 4 and channel_axis(shape[1:]))
    return bool(has_sides and min(sides(shape[1:])) >= SHORTEST_SIDE)


def _resized(request: ImportRequest, footage: Footage, key: str) -> Footage:
    resize, shape = request.resize, footage.shape[1:]
    if resize is None or resize.shape_of(shape) == shape:
        return footage
    blend = footage.dtype == "uint8" and not suggested_by(key)
    return footage.changed(lambda frame: resize.applied_to(frame[None].copy(), blend)[0])


def _native(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind in "OS":
        texts = [v.decode(errors="replace") if isinstance(v, bytes) else v for v in values.flat]
        return np.array(texts, object).reshape(values.shape)
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def _are_bytes(values: NDArray[Any]) -> bool:
    with np.errstate(invalid="ignore"):
        return bool((values.astype(np.uint8) == values).all())


def _as_bytes(frame: NDArray[Any], name: str) -> NDArray[np.uint8]:
    if not _are_bytes(frame):
        raise InputError(f"only some pictures of {name} are whole numbers from 0 to 255")
    return frame.astype(np.uint8)
