"""Names the actions and gathers the state of a robosuite robot, whichever parts it has."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.adapters.robots.actions import BASE, GRIPPER, MODE, POSITION, ROTATION, TORSO

# As in RoboCasa, a mobile robot reports its base's pose, and its hands' poses relative to the base.
_MOBILE = r"base_(pos|quat)|base_to_(\w+_)?eef_(pos|quat)|(\w+_)?gripper_qpos"
_FIXED = r"(\w+_)?(eef_(pos|quat)|gripper_qpos)"


def action_limits(simulator: Any) -> dict[str, tuple[float, float]]:
    """Map the name of each action value to its bounds, in the simulator's order."""
    names = [
        f"robot{number}_{name}" if number else name
        for number, robot in enumerate(simulator.robots)
        for name in _action_names(robot)
    ]
    return dict(zip(names, zip(*simulator.action_spec, strict=True), strict=True))


def agent_pos(simulator: Any, sensed: Mapping[str, Any]) -> NDArray[np.float32]:
    parts = []
    for robot in simulator.robots:
        prefix = robot.robot_model.naming_prefix
        wanted = _MOBILE if f"{prefix}base_pos" in sensed else _FIXED
        keys = [key for key in sensed if re.fullmatch(f"{prefix}({wanted})", key)]
        parts += [np.ravel(sensed[key]) for key in sorted(keys, key=lambda key: GRIPPER in key)]
    return np.concatenate(parts, dtype=np.float32)


def _action_names(robot: Any) -> Iterator[str]:
    composite = robot.composite_controller
    if not hasattr(composite, "_whole_body_controller_action_split_indexes"):
        for part, (start, stop) in composite._action_split_indexes.items():
            yield from _part_names(part, composite.part_controllers[part].name, stop - start)
        if composite.name == "HYBRID_MOBILE_BASE":
            yield MODE
        return
    for part, (start, stop) in composite._whole_body_controller_action_split_indexes.items():
        yield from _part_names(part, composite.name, stop - start)


def _part_names(part: str, controller: str, size: int) -> tuple[str, ...]:
    side = "left_" if part.startswith("left") else ""
    match part.removeprefix("left").removeprefix("right"), controller, size:
        case "", "OSC_POSE", 6:
            names: tuple[str, ...] = (*POSITION, *ROTATION)
        case "", "OSC_POSITION", 3:
            names = POSITION
        case "_gripper", _, 1:
            names = (GRIPPER,)
        case "base", _, 3:
            names = BASE
        case "torso", _, 1:
            names = (TORSO,)
        case _:
            return tuple(f"{part}_{index}" for index in range(size))
    return tuple(side + name for name in names)
