"""The spaces and the constants that every Minecraft backend shares."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from demoreel.schemas.codecs import SurvivalCodec
from demoreel.schemas.controls import HOTBAR_SLOTS
from demoreel.schemas.spaces import describe_space

INVENTORY_SLOTS = 36
ITEM_REGISTRY_SIZE = 4096
TICKS_PER_SECOND = 20
DEGREES_PER_PIXEL = 0.15  # Of the mouse, at the default sensitivity.
GAME, INVENTORY, CONTAINER, DEATH, OTHER_SCREEN = 0, 1, 2, 4, 7  # Values of ui_mode.
RISING, YAW, PITCH, ON_GROUND = 4, 6, 7, 8  # Places in the pose.
REAL_GAME = "in the real game, no seed brings back the same mobs and timing"  # Why none replays.


def action_space() -> spaces.MultiDiscrete:
    return spaces.MultiDiscrete(SurvivalCodec().nvec)


SURVIVAL_SPACE = describe_space(action_space())


def observation_space(width: int, height: int, items: int = ITEM_REGISTRY_SIZE) -> spaces.Dict:
    parts: dict[str, spaces.Space[Any]] = {
        "rgb": spaces.Box(0, 255, (height, width, 3), np.uint8),
        "vitals": spaces.Box(0.0, 1.0, (8,), np.float32),
        "pose": spaces.Box(-1.0, 1.0, (10,), np.float32),
        "inventory_ids": spaces.Box(0, items - 1, (INVENTORY_SLOTS,), np.int32),
        "inventory_counts": spaces.Box(0, 64, (INVENTORY_SLOTS,), np.int32),
        "equipped_slot": spaces.Discrete(HOTBAR_SLOTS),
        "ui_mode": spaces.Discrete(8),
    }
    return spaces.Dict(parts)


def unpack_pose(poses: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """From rows of `pose`: x, y and z in blocks, and yaw and pitch in degrees."""
    poses = poses.astype(np.float64)
    places = 1024 * np.arctanh(poses[:, :3].clip(-0.999999, 0.999999))
    places[:, 1] = poses[:, 1] * 192 + 128
    return places, poses[:, [YAW, PITCH]] * (180, 90)
