"""Resizes pictures."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.arguments import require_one_of, whole
from demoreel.schemas.errors import InputError
from demoreel.schemas.pictures import any_channel_axis, sides

MOST_SIDE = 8192

Size = tuple[int, int]  # The width and the height.


@dataclass(frozen=True)
class Resize:
    """A new size, and how a picture of another aspect is made to fit it."""

    size: Size
    fit: str = "stretch"

    @classmethod
    def asked(cls, size: Any, fit: str | None) -> Self | None:
        """Check a user's `size` and `fit`. Return None if no size was given."""
        if size is None:
            if fit is not None:
                raise InputError(f"fit={fit!r} says how to reach a size. Give the size too.")
            return None
        require_one_of("fit", fit := fit or "stretch", ("stretch", "crop", "pad"))
        return cls(checked_size(size), fit)

    def scaled(self, width: int, height: int) -> Size:
        """Return the size to scale a picture to, before it is cropped or padded."""
        if self.fit == "stretch":
            return self.size
        scale = (max if self.fit == "crop" else min)(self.size[0] / width, self.size[1] / height)
        if max(width, height) * scale > 4 * MOST_SIDE:
            raise InputError(f"A picture of {width}x{height} is too thin to crop. Pad it instead")
        return max(round(width * scale), 1), max(round(height * scale), 1)

    def placed(self, scaled: NDArray[Any], row_axis: int = 0) -> NDArray[Any]:
        """Crop or pad a scaled picture to the final size, keeping it centred."""
        for axis, side in enumerate(reversed(self.size), row_axis):
            if (more := side - scaled.shape[axis]) < 0:
                scaled = scaled.take(np.arange(side) + -more // 2, axis)
            elif more:
                margins = [(0, 0)] * scaled.ndim
                margins[axis] = more // 2, more - more // 2
                scaled = np.pad(scaled, margins)
        return scaled

    def shape_of(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return with_sides(shape, self.size[1], self.size[0])

    def applied_to(self, frames: NDArray[Any], blend: bool) -> NDArray[Any]:
        """Resize frames, with the same interpolation as the loader."""
        shape = frames.shape[1:]
        width, height = self.scaled(*reversed(sides(shape)))
        scaled = resize_frames(frames, with_sides(shape, height, width), blend)
        return self.placed(scaled, -3 if any_channel_axis(shape) == -1 else -2)


def checked_size(size: Any) -> Size:
    given = tuple(size) if isinstance(size, list | tuple) else (size, size)
    if len(given) != 2:
        raise InputError(f"A size is one side, or a width and a height, not {size!r}.")
    return whole("The width", given[0], 1, MOST_SIDE), whole("The height", given[1], 1, MOST_SIDE)


def with_sides(shape: tuple[int, ...], height: int, width: int) -> tuple[int, ...]:
    last = any_channel_axis(shape) == -1
    return (*shape[:-3], height, width, shape[-1]) if last else (*shape[:-2], height, width)


def resize_frames(frames: NDArray[Any], shape: tuple[int, ...], blend: bool) -> NDArray[Any]:
    """Resize with antialiasing if `blend`, or else by nearest value, as depth and labels need."""
    last = any_channel_axis(frames.shape[1:]) == -1
    rows, columns = (-3, -2) if last else (-2, -1)
    if not blend:
        for axis in (rows, columns):
            nearest = (2 * np.arange(shape[axis]) + 1) * frames.shape[axis] // (2 * shape[axis])
            frames = frames.take(nearest, axis)
        return frames
    import torch

    # Given a NumPy axis of one with no stride, torch would take its slow path.
    flat = np.ascontiguousarray(frames).reshape(-1)
    planes = torch.from_numpy(flat).view(math.prod(frames.shape[:rows]), *frames.shape[rows:])
    planes = planes.permute(0, 3, 1, 2) if last else planes[:, None]
    planes = planes.float() if planes.dtype == torch.float16 else planes
    size = (shape[rows], shape[columns])
    result = torch.nn.functional.interpolate(planes, size, mode="bilinear", antialias=True)
    return (result.permute(0, 2, 3, 1) if last else result).numpy().reshape(-1, *shape)
