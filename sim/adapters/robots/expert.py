"""A script for robosuite's Lift and Stack.

It keeps no plan: each action follows from the simulator's state, so it can take over at any step.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from demoreel.schemas.errors import InputError
from demoreel.sim.adapters.robots.actions import BASE, GRIPPER, MODE, POSITION, ROTATION, TORSO

Vector = NDArray[np.float64]

TASKS = ("Lift", "Stack")
_ROBOTS = ("PandaOmron", "Panda", "IIWA")  # Others stall short of the cube, or squeeze it out.
_UP = np.array([0.0, 0.0, 1.0])
_METRES, _RADIANS = 0.05, 0.5  # What a full action asks of the arm.
_HOVER = 0.1  # Metres above a target, while the hand is not in line with it.
_FUNNEL = 4  # Metres higher for each metre out of line.
_IN_LINE, _SQUARE = 0.008, 0.12  # Errors below these metres and radians count as zero.
_WITHIN_FINGERS = 0.014
_CONTORTED, _UNWIND = 1.5, 0.15  # Radians from rest, and the share of them to undo at a step.
_BASE_SLACK = np.array([0.05, 0.08, 0.15])  # How far it may stray: metres, metres and radians.
_BASE_SPEED = 0.5  # Friction holds it still below a quarter.
_TORSO_SLACK = 0.06


class CubeExpert:
    """The scripted expert.

    `simulator` returns robosuite's env, which may be new in each episode.
    """

    def __init__(self, simulator: Callable[[], Any], action_names: Sequence[str]) -> None:
        self._simulator, self._names = simulator, action_names
        self.subgoal: str | None = None
        robot = simulator().robots[0]
        if not ({*POSITION, *ROTATION, GRIPPER} <= set(action_names) and _Hand.suits(robot)):
            raise InputError(
                f"The scripted expert needs robosuite's usual controller, and one of these robots: "
                f"{', '.join(_ROBOTS)}. Choose one, or give an expert of your own, as MODULE:NAME."
            )

    def __call__(self, observation: Any) -> NDArray[np.float32]:
        simulator = self._simulator()
        hand = _Hand(simulator)
        stacks = hasattr(simulator, "cubeB")
        cube = _Cube(simulator, simulator.cubeA if stacks else simulator.cube)
        below = _Cube(simulator, simulator.cubeB) if stacks else None
        if below and _length(cube.place - below.top_for(cube)) < _IN_LINE:
            self.subgoal, values = "release", hand.toward(hand.place, hand.across, close=False)
        elif hand.is_contorted():
            self.subgoal, values = "unwind", hand.unwinding(close=hand.holds(cube))
        elif hand.holds(cube):
            self.subgoal, values = _carry(hand, cube, below)
        else:
            self.subgoal, values = _fetch(hand, cube)
        values |= _return_home(simulator.robots[0])
        return np.clip([values[name] for name in self._names], -1, 1).astype(np.float32)


class _Cube:
    def __init__(self, simulator: Any, model: Any) -> None:
        self.model, self.half = model, float(max(model.size))
        self.place: Vector = simulator.sim.data.get_body_xpos(model.root_body).copy()
        self._axes: Vector = simulator.sim.data.get_body_xmat(model.root_body).T

    def top_for(self, other: "_Cube") -> Vector:
        return np.asarray(self.place + _UP * (self.half + other.half))

    def face_nearest(self, way: Vector) -> Vector:
        """Return the direction of the upright face that is nearest to `way`."""
        nearest = max((*self._axes, *-self._axes), key=lambda axis: float(axis @ way))
        return _level(nearest)


class _Hand:
    def __init__(self, simulator: Any) -> None:
        self._simulator, robot = simulator, simulator.robots[0]
        data, self._gripper = simulator.sim.data, robot.gripper["right"]
        site = self._gripper.important_sites["grip_site"]
        self.place: Vector = data.get_site_xpos(site).copy()
        self._base: Vector = robot.composite_controller.get_controller_base_pose("right")[1]
        pads = self._gripper.important_geoms
        left, right = (data.get_geom_xpos(pads[f"{s}_fingerpad"][0]) for s in ("left", "right"))
        self.opening = _length(left - right)
        self._axes: Vector = data.get_site_xmat(site).copy()  # The fingers close along x.
        self.across = _level(self._axes[:, 0])
        self.usual_across = _level(self._base[:, 1])
        arm = robot.part_controllers["right"]
        self._to_rest: Vector = robot.init_qpos - data.qpos[arm.qpos_index]
        jacobian = np.vstack([data.get_site_jacp(site), data.get_site_jacr(site)])
        self._jacobian: Vector = jacobian[:, arm.qvel_index]

    @staticmethod
    def suits(robot: Any) -> bool:
        if robot.name not in _ROBOTS:
            return False
        controller = robot.part_controllers["right"]
        is_usual = (controller.input_type, controller.input_ref_frame) == ("delta", "base")
        return is_usual and "left_fingerpad" in robot.gripper["right"].important_geoms

    def holds(self, cube: _Cube) -> bool:
        is_between = _length(cube.place - self.place) < 2 * _WITHIN_FINGERS
        return is_between and bool(self._simulator._check_grasp(self._gripper, cube.model))

    def turn_to(self, across: Vector) -> Vector:
        """Return the rotation that points the hand down, with its fingers along `across`."""
        wanted = np.column_stack([across, np.cross(-_UP, across), -_UP])
        return np.asarray(Rotation.from_matrix(wanted @ self._axes.T).as_rotvec())

    def toward(self, place: Vector, across: Vector, close: bool) -> dict[str, float]:
        return self._action(place - self.place, self.turn_to(across), close)

    def is_contorted(self) -> bool:
        """Say whether a locked elbow or a joint's limit may block the straight way to a target."""
        return bool(abs(self._to_rest).max() > _CONTORTED)

    def unwinding(self, close: bool) -> dict[str, float]:
        """Return the action that moves the hand as if each joint turned back towards rest."""
        motion = self._jacobian @ self._to_rest * _UNWIND
        return self._action(motion[:3], motion[3:], close)

    def _action(self, move: Vector, turn: Vector, close: bool) -> dict[str, float]:
        values = [
            *_at_most_one(move @ self._base / _METRES),
            *_at_most_one(turn @ self._base / _RADIANS),
            1 if close else -1,
        ]
        return dict(zip((*POSITION, *ROTATION, GRIPPER), values, strict=True))


def _fetch(hand: _Hand, cube: _Cube) -> tuple[str, dict[str, float]]:
    across = cube.face_nearest(hand.usual_across)
    if _length(cube.place - hand.place) < _WITHIN_FINGERS:
        return "grasp", hand.toward(cube.place, cube.face_nearest(hand.across), close=True)
    askew = max(_length(hand.turn_to(across)) - _SQUARE, 0) * cube.half * 2
    too_narrow = max(3 * cube.half - hand.opening, 0)
    return "reach", hand.toward(_funnel(hand.place, cube.place, askew + too_narrow), across, False)


def _carry(hand: _Hand, cube: _Cube, below: _Cube | None) -> tuple[str, dict[str, float]]:
    if below is None:
        return "lift", hand.toward(hand.place + _UP * _HOVER, hand.across, close=True)
    move = _funnel(cube.place, below.top_for(cube), 0) - cube.place
    return "carry", hand.toward(hand.place + move, hand.across, close=True)


def _funnel(place: Vector, target: Vector, unready: float) -> Vector:
    """Return the next point to move to.

    Stay higher while out of line, and rise before moving across.
    """
    aside = (target - place) * (1 - _UP)
    height = min(_FUNNEL * (max(_length(aside) - _IN_LINE, 0) + unready), _HOVER)
    rise = target[2] + height - place[2]
    return np.asarray(place + aside * np.clip(1 - rise / _METRES, 0, 1) + _UP * rise)


def _return_home(robot: Any) -> dict[str, float]:
    """Return the values that bring a strayed base or torso back within reach of the table."""
    controllers, positions = robot.part_controllers, robot.sim.data.qpos
    values: dict[str, float] = {}
    if "base" in controllers:
        strayed = positions[controllers["base"].qpos_index]
        speeds = np.where(abs(strayed) > _BASE_SLACK, -np.sign(strayed) * _BASE_SPEED, 0)
        values |= dict(zip(BASE, speeds, strict=True)) | {MODE: -1}
    if "torso" in controllers:
        off = robot.robot_model.init_torso_qpos[0] - positions[controllers["torso"].qpos_index][0]
        values[TORSO] = np.sign(off) if abs(off) > _TORSO_SLACK else 0
    return values


def _length(vector: Vector) -> float:
    return float(np.linalg.norm(vector))


def _level(vector: Vector) -> Vector:
    """Return the horizontal direction of a vector, with length 1."""
    angle = np.arctan2(vector[1], vector[0])
    return np.array([np.cos(angle), np.sin(angle), 0])


def _at_most_one(vector: Vector) -> Vector:
    return vector / max(float(abs(vector).max()), 1)
