"""Lays a frame out as one picture for an image codec: channels last, and stacks top to bottom."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.pictures import channel_axis, sides


class Sheet:
    def __init__(self, shape: tuple[int, ...]) -> None:
        axis = channel_axis(shape)
        assert axis
        height, self.width = sides(shape)
        self.height = height * math.prod(shape[:-3])
        self.channels = shape[axis]
        self.shape = (self.height, self.width, self.channels)
        self.is_in_order = axis == -1  # Whether the frame's own memory is the sheet.

    def of(self, frame: NDArray[Any]) -> NDArray[Any]:
        return np.ascontiguousarray(self._in_order(frame)).reshape(self.shape)

    def fill(self, frame: NDArray[np.uint8], sheet: NDArray[Any]) -> None:
        target = self._in_order(frame)
        target[...] = sheet.reshape(target.shape)

    def _in_order(self, frame: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return frame if self.is_in_order else np.moveaxis(frame, -3, -1)
