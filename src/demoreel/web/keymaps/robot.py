"""Keys and a gamepad for a robot's hand, gripper, base and torso."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.capabilities import PlayerView, core_of, declaration_of
from demoreel.sim.adapters.robots.actions import BASE, GRIPPER, MODE, POSITION, ROTATION, TORSO
from demoreel.sim.adapters.robots.env import RobotEnv
from demoreel.web.input import Gathered, Press
from demoreel.web.keymaps.base import Control, fits_a_vector

_SLOW = 0.25
_TURN = 0.3  # A full action turns the hand too fast to stop in time.
_DRIVE = 0.6  # Friction holds the base still below a quarter.

# By a value that the robot must have. Those of a second arm have no keys, and stay at zero.
_CONTROLS = {
    "eef_x": (
        Control("away", "Hand away", ("KeyW", "Axis1-")),
        Control("left", "Hand left", ("KeyA", "Axis0-")),
        Control("closer", "Hand closer", ("KeyS", "Axis1+")),
        Control("right", "Hand right", ("KeyD", "Axis0+")),
        Control("up", "Hand up", ("KeyR", "Axis3-")),
        Control("down", "Hand down", ("KeyF", "Axis3+")),
        Control("slow", "Slowly (hold)", ("ShiftLeft", "Pad6")),
    ),
    GRIPPER: (Control("grip", "Close or open", ("Space", "Pad0")),),
    "eef_yaw": (
        Control("turn_left", "Turn left", ("KeyQ", "Axis2-")),
        Control("turn_right", "Turn right", ("KeyE", "Axis2+")),
        Control("tilt_away", "Tilt away", ("KeyI", "Pad12")),
        Control("tilt_left", "Tilt left", ("KeyJ", "Pad14")),
        Control("tilt_closer", "Tilt closer", ("KeyK", "Pad13")),
        Control("tilt_right", "Tilt right", ("KeyL", "Pad15")),
    ),
    "base_x": (Control("drive", "Drive the base (hold)", ("KeyB", "Pad7")),),
}


class RobotKeys:
    """Directions are those of the first camera's picture, to the nearest axis of the robot."""

    uses_mouse = False

    def __init__(self, env: RobotEnv) -> None:
        self._env = env
        self.controls: Sequence[Control] = [
            control
            for value, controls in _CONTROLS.items()
            if value in env.action_names
            for control in controls
        ]

    def fits(self, press: Press, earlier: Sequence[str], view: PlayerView) -> bool:
        return fits_a_vector(press, earlier)

    def action(self, gathered: Gathered, view: PlayerView, aspect: float) -> NDArray[np.float32]:
        def axis(plus: str, minus: str) -> float:
            return gathered.amount(plus) - gathered.amount(minus)

        right, away = self._directions()
        slide = axis("right", "left") * right + axis("away", "closer") * away
        rise, turn = axis("up", "down"), axis("turn_left", "turn_right")
        slow, drives = "slow" in gathered.amounts, "drive" in gathered.amounts
        if drives:
            speeds = np.array([*slide, turn]) * _DRIVE * (0.6 if slow else 1)
            values = dict(zip(BASE, speeds, strict=True)) | {TORSO: rise}
        else:
            # The fingers swing the way that is pressed.
            tilt = axis("tilt_away", "tilt_closer") * right - axis("tilt_right", "tilt_left") * away
            motion = np.array([*slide, rise, *tilt * _TURN, turn * _TURN]) * (_SLOW if slow else 1)
            values = dict(zip((*POSITION, *ROTATION), motion, strict=True))
        # The env knows the gripper's state, so taking over from a policy drops nothing.
        closes = self._env.grips != ("grip" in gathered.presses)
        values |= {GRIPPER: 1 if closes else -1, MODE: 1 if drives else -1}
        return np.array([values.get(name, 0) for name in self._env.action_names], np.float32)

    def _directions(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        x, y = self._env.screen_right()
        right = np.array([np.sign(x), 0] if abs(x) > abs(y) else [0, np.sign(y)])
        return right, np.array([-right[1], right[0]])


def robot_keys(env: gym.Env[Any, Any]) -> RobotKeys | None:
    """If it is a robot whose hand is moved as a whole, and not joint by joint."""
    core, names = core_of(env), declaration_of(env).action_names
    return RobotKeys(core) if isinstance(core, RobotEnv) and set(POSITION) <= set(names) else None
