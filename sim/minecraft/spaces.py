"""The spaces and the constants that every Minecraft backend shares."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from demoreel.schemas.schemes import Body, Columns
from demoreel.sim.minecraft.scheme import HOTBAR_SLOTS

INVENTORY_SLOTS = 36
ITEM_REGISTRY_SIZE = 4096
SURVIVAL_CHOICES = (3, 3, 2, 2, 2, 2, 2, 2, 2, 5, 5, 10, 5, 5, 3)
GAME, INVENTORY, CONTAINER, DEATH, OTHER_SCREEN = 0, 1, 2, 4, 7  # Values of ui_mode.
RISING, YAW, PITCH, ON_GROUND = 4, 6, 7, 8  # Places in the pose.
# The reason that replay gives when an episode of the real game diverges.
REAL_GAME = "in the real game, no seed brings back the same mobs and timing"


def action_space() -> spaces.MultiDiscrete:
    return spaces.MultiDiscrete(list(SURVIVAL_CHOICES))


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
    """Convert rows of `pose` to x, y and z in blocks, and to yaw and pitch in degrees."""
    poses = poses.astype(np.float64)
    places = 1024 * np.arctanh(poses[:, :3].clip(-0.999999, 0.999999))
    places[:, 1] = poses[:, 1] * 192 + 128
    return places, poses[:, [YAW, PITCH]] * (180, 90)


def body_in(columns: Columns) -> Body:
    body = Body()
    if "obs_pose" in columns and (poses := columns["obs_pose"]).shape[1:] == (10,):
        body = Body(*unpack_pose(poses), poses[:, ON_GROUND] > 0)
    elif "obs_location" in columns and (known := columns["obs_location"]).shape[1:] == (5,):
        is_level = (
            np.diff(known[:, 1], prepend=known[0, 1]) == 0
        )  # It stands for being on the ground.
        body = Body(known[:, :3], known[:, 3:], is_level) if np.isfinite(known).any() else body
    if "obs_ui_mode" in columns and (modes := columns["obs_ui_mode"]).ndim == 1:
        body = replace(body, in_screen=modes != GAME, dead=modes == DEATH)
    return body
