"""Looks for blocks along rays that lie within the picture."""

import math

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.codecs.diamond import TURN
from demoreel.sim.minecraft.expert.sight import Angles
from demoreel.sim.minecraft.world.jit import compiled
from demoreel.sim.minecraft.world.rays import gaze_of, trace
from demoreel.sim.minecraft.world.state import Blocks, Vector

HALF_VIEW = 33  # degrees
_FURTHEST = 24.0


@compiled
def turns_to_hit(
    blocks: Blocks, wanted: NDArray[np.bool_], eye: Vector, now: Angles, limit: Angles, near: float
) -> tuple[bool, int, int]:
    """Whether two turns or fewer each way aim at a wanted block, and how many right and down."""
    found, best = False, (9, 9)
    for across in range(-2, 3):
        for down in range(-2, 3):
            pitch = now[1] + down * TURN
            is_quicker = abs(across) + abs(down) < abs(best[0]) + abs(best[1])
            if is_quicker and limit[0] - 1e-3 <= pitch <= limit[1] + 1e-3:
                reach = near if across or down else near + 1  # What it has turned to, it strikes.
                if wanted[trace(blocks, eye, gaze_of(now[0] + across * TURN, pitch), reach)[0]]:
                    found, best = True, (across, down)
    return found, best[0], best[1]


@compiled
def bearing_of(blocks: Blocks, wanted: NDArray[np.bool_], eye: Vector, yaw: float) -> int:
    """The degrees to the right at which the nearest wanted block is seen, or 0 if none is."""
    best, least = 0, math.inf
    for across in range(-HALF_VIEW, HALF_VIEW + 1, 3):  # A turn is a whole number of these steps.
        for pitch in range(-16, 33, 4):
            block, _, y, _, _, far = trace(blocks, eye, gaze_of(yaw + across, pitch), _FURTHEST)
            cost = far * (1 + abs(across) / 60)
            if wanted[block] and y < eye[1] + 2 + far / 5 and cost < least:
                best, least = across, cost
    return best
