"""Colours as integers, 0xAARRGGBB, so that red and blue are worked on in one multiplication."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.world.jit import compiled

Canvas = NDArray[np.uint32]

WHITE = 0xFFFFFF


def parse(colour: str) -> NDArray[np.float64]:
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8).astype(np.float64)


def packed(channels: NDArray[Any]) -> Canvas:
    """From red, green, blue and perhaps alpha, on the last axis."""
    shifts = np.array([16, 8, 0, 24])[: channels.shape[-1]]
    return np.asarray(
        (np.clip(channels, 0, 255).astype(np.int64) << shifts).sum(axis=-1), np.uint32
    )


@compiled
def dimmed(colour: int, light: int) -> int:
    """`light` is from 0 to 256."""
    return ((colour & 0xFF00FF) * light & 0xFF00FF00 | (colour & 0xFF00) * light & 0xFF0000) >> 8


@compiled
def mixed(start: int, end: int, share: int) -> int:
    """`share` is from 0 to 256."""
    red_blue = (start & 0xFF00FF) * (256 - share) + (end & 0xFF00FF) * share
    green = (start & 0xFF00) * (256 - share) + (end & 0xFF00) * share
    return (red_blue & 0xFF00FF00 | green & 0xFF0000) >> 8


@compiled
def noise(a: int, b: int) -> int:
    """From 0 to 1023."""
    word = (a * 374761393 + b * 668265263) & 0x7FFFFFFF
    return ((word ^ word >> 13) * 1274126177 >> 16) & 1023


@compiled
def unpack(canvas: Canvas, frame: NDArray[np.uint8]) -> None:
    for row in range(canvas.shape[0]):
        for column in range(canvas.shape[1]):
            colour = canvas[row, column]
            frame[row, column, 0] = colour >> 16
            frame[row, column, 1] = colour >> 8
            frame[row, column, 2] = colour
