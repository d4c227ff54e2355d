"""Colours as integers, 0xAARRGGBB, so that red and blue are worked on in one multiplication."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.world.jit import compiled, kernel
from demoreel.sim.minecraft.world.view.lanes import Lanes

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


@kernel
def dimmed(colour: Lanes, light: Lanes) -> Lanes:
    """`light` is from 0 to 256."""
    return (colour & 0xFF00FF) * light >> 8 & 0xFF00FF | (colour & 0xFF00) * light >> 8 & 0xFF00


@kernel
def mixed(start: Lanes, end: Lanes, share: Lanes) -> Lanes:
    """`share` is from 0 to 256."""
    red_blue = (start & 0xFF00FF) * (256 - share) + (end & 0xFF00FF) * share
    green = (start & 0xFF00) * (256 - share) + (end & 0xFF00) * share
    return red_blue >> 8 & 0xFF00FF | green >> 8 & 0xFF00


@kernel
def noise(a: Lanes, b: Lanes) -> Lanes:
    """From 0 to 1023."""
    word = (a * 374761393 + b * 668265263) & 0x7FFFFFFF
    return ((word ^ word >> 13) * 1274126177 >> 16) & 1023


@compiled
def unpack(canvas: Canvas, frame: NDArray[np.uint8]) -> None:
    for row in range(frame.shape[0]):
        for column in range(frame.shape[1]):
            colour = canvas[row, column]
            frame[row, column, 0] = colour >> 16
            frame[row, column, 1] = colour >> 8
            frame[row, column, 2] = colour
