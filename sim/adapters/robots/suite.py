"""robosuite's tasks, with RoboCasa's observations and actions."""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.adapters import installed_expert
from demoreel.schemas.arguments import whole
from demoreel.schemas.capabilities import EnvFacts, Policy
from demoreel.schemas.errors import InputError, some_of
from demoreel.schemas.rates import TICKS_PER_SECOND
from demoreel.sim.adapters.robots import expert, parts, physics
from demoreel.sim.adapters.robots.env import (
    LONGEST_SIDE,
    Observation,
    RobotEnv,
    StepResult,
    listed,
    require_known,
    require_some,
)

physics.choose_graphics()
with physics.hushed():
    import robosuite

# robosuite has no text for its tasks.
_TEXTS = {
    "Door": "open the door",
    "Lift": "lift the cube",
    "NutAssembly": "put each nut on its peg",
    "NutAssemblyRound": "put the round nut on the round peg",
    "NutAssemblySingle": "put the nut on its peg",
    "NutAssemblySquare": "put the square nut on the square peg",
    "PickPlace": "put each object in its bin",
    "PickPlaceBread": "put the bread in its bin",
    "PickPlaceCan": "put the can in its bin",
    "PickPlaceCereal": "put the cereal in its bin",
    "PickPlaceMilk": "put the milk in its bin",
    "PickPlaceSingle": "put the object in its bin",
    "Stack": "stack the red cube on the green cube",
    "ToolHang": "build the stand and hang the wrench on it",
    "TwoArmHandover": "pass the hammer to the other arm",
    "TwoArmLift": "lift the pot by both handles",
    "TwoArmPegInHole": "put the peg through the hole",
    "TwoArmTransport": "move the hammer to the far bin and clear away the trash",
    "Wipe": "wipe the table clean",
}
_BY_SET_ORDER = {"NutAssemblySingle", "PickPlaceSingle"}


def register(env_id: str) -> None:
    gym.register(env_id, f"{__name__}:RobosuiteEnv", max_episode_steps=1000)


def adapt(simulator: Any) -> "HeldRobosuite":
    return HeldRobosuite(simulator)


class _Robosuite(RobotEnv):
    def __init__(
        self, simulator: Any, tasks: Sequence[str], action_order: str, render_mode: str | None
    ) -> None:
        why_inexact = None
        if _BY_SET_ORDER & set(tasks):
            why_inexact = "its object is drawn from a set, whose order depends on PYTHONHASHSEED"
        limits = parts.action_limits(simulator)
        super().__init__(tasks, limits, action_order, render_mode, why_inexact)
        self.simulator = simulator
        self._versions = physics.versions()

    def facts(self) -> EnvFacts:
        ticks = TICKS_PER_SECOND / self.simulator.control_freq
        return EnvFacts(
            task=self.simulator.get_ep_meta().get("lang") or _TEXTS.get(self.task, self.task),
            rules_version=self._versions,
            ticks_per_step=int(ticks) if ticks.is_integer() else None,
            fps=float(self.simulator.control_freq),
        )

    def state_hash(self) -> str:
        return physics.state_hash(self.simulator)

    def make_expert(self) -> Policy:
        if installed := installed_expert(self):
            return installed
        if others := [task for task in self.tasks if task not in expert.TASKS]:
            raise InputError(
                f"The scripted expert plays {' and '.join(expert.TASKS)}, not {some_of(others)}. "
                "Give one of your own, as MODULE:NAME."
            )
        return expert.CubeExpert(lambda: self.simulator, self.action_names)

    def screen_right(self) -> NDArray[np.float64]:
        data, arm = self.simulator.sim.data, self.simulator.robots[0].arms[0]
        _, base = self.simulator.robots[0].composite_controller.get_controller_base_pose(arm)
        right = data.get_camera_xmat(self.simulator.camera_names[0])[:, 0]
        return np.asarray(right @ base)[:2]

    def close(self) -> None:
        physics.take_graphics(self.simulator)
        self.simulator.close()

    def _advance(self, action: NDArray[np.float64]) -> StepResult:
        simulator = self.simulator
        physics.take_graphics(simulator)
        sensed, reward, done, _ = simulator.step(action)
        late = simulator.timestep >= simulator.horizon and not simulator.ignore_done
        success = bool(simulator._check_success())  # It has no public name.
        return StepResult(self._observe(sensed), float(reward), success, done and not late, late)

    def _closes(self, gripper: float) -> bool:
        return bool(gripper > 0) if gripper else self.grips

    def _observe(self, sensed: Mapping[str, Any]) -> Observation:
        simulator = self.simulator
        observation: Observation = {"agent_pos": parts.agent_pos(simulator, sensed)}
        if "object-state" in sensed:
            observation["object_state"] = sensed["object-state"].astype(np.float32)
        if simulator.use_camera_obs:
            way = -1 if robosuite.macros.IMAGE_CONVENTION == "opengl" else 1
            observation["pixels"] = {
                f"camera{number}": np.ascontiguousarray(sensed[f"{name}_image"][::way])
                for number, name in enumerate(simulator.camera_names)
            }
        return observation


class RobosuiteEnv(_Robosuite):
    """A robosuite task. Each episode gets a new simulator, so only its seed decides it.

    docs/robots.md lists the arguments, and any others go to `robosuite.make`.
    """

    def __init__(
        self,
        task: str | Sequence[str] = "Lift",
        robots: str | Sequence[str] = "PandaOmron",
        camera_name: str | Sequence[str] | None = "agentview,robot0_eye_in_hand,sideview",
        observation_width: int = 256,
        observation_height: int = 256,
        object_state: bool = False,
        action_order: str = "arm_first",
        render_mode: str | None = "rgb_array",
        **settings: Any,
    ) -> None:
        tasks, robots = listed("task", task, "Lift"), listed("robots", robots, "Panda")
        require_some("robosuite task", tasks, robosuite.ALL_ENVIRONMENTS)
        require_some("robot", robots, robosuite.robots.ROBOT_CLASS_MAPPING)
        self._cameras = listed("camera_name", camera_name or (), "agentview")
        own = {
            "robots": robots,
            "camera_widths": whole("observation_width", observation_width, 1, LONGEST_SIDE),
            "camera_heights": whole("observation_height", observation_height, 1, LONGEST_SIDE),
            "use_object_obs": bool(object_state),
            "has_renderer": False,
            "hard_reset": False,
            "ignore_done": True,
        }
        _refuse_ours(settings, {*own, *_drawing(()), "seed", "horizon", "camera_depths"})
        self._settings = settings | own
        if self._cameras:
            physics.require_graphics()
        first = self._make(tasks[0], 0, ())
        super().__init__(first, tasks, action_order, render_mode)
        picture = gym.spaces.Box(0, 255, (observation_height, observation_width, 3), np.uint8)
        pixels = {f"camera{number}": picture for number in range(len(self._cameras))}
        self.observation_space = _space_of(self._observe(first.reset()), pixels)
        self._require_alike(first)

    def skip_frames(self) -> Collection[str]:
        skipped, self._cameras = len(self._cameras), []
        return [f"pixels_camera{number}" for number in range(skipped)]

    def _begin(self, seed: int) -> Observation:
        self.close()
        self.simulator = self._make(self.task, seed, self._cameras)
        with physics.hushed():
            return self._observe(self.simulator.reset())

    def _make(self, task: str, seed: int, cameras: Sequence[str]) -> Any:
        with physics.hushed():
            return robosuite.make(task, seed=seed, **_drawing(cameras), **self._settings)

    def _require_alike(self, first: Any) -> None:
        """Check before collecting that all the tasks have the cameras, and the same spaces."""
        require_known(f"camera in {self.task} named", self._cameras, first.sim.model.camera_names)
        for task in dict.fromkeys(task for task in self.tasks if task != self.task):
            with closing(self._make(task, 0, ())) as other:
                cameras = other.sim.model.camera_names
                require_known(f"camera in {task} named", self._cameras, cameras)
                if _layout(other) != _layout(first):
                    raise InputError(
                        f"{task} has other actions or observations than {self.task}. Collect them "
                        "into two stores, or leave object_state out if it is that which differs."
                    )


class HeldRobosuite(_Robosuite):
    """An env that the user has made with `robosuite.make`. Its actions keep their order."""

    def __init__(self, simulator: Any) -> None:
        super().__init__(simulator, [type(simulator).__name__], "robosuite", "rgb_array")
        physics.take_graphics(simulator)
        observation = self._observe(simulator._get_observations(force_update=True))
        pictures = observation.pop("pixels", {})
        pixels = {key: gym.spaces.Box(0, 255, p.shape, np.uint8) for key, p in pictures.items()}
        self.observation_space = _space_of(observation, pixels)

    def _begin(self, seed: int) -> Observation:
        # In place, since the samplers of placements hold the same generator.
        self.simulator.rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state
        physics.free_graphics(self.simulator)
        return self._observe(self.simulator.reset())


def _drawing(cameras: Sequence[str]) -> dict[str, Any]:
    return {
        "camera_names": list(cameras) or "agentview",
        "use_camera_obs": bool(cameras),
        "has_offscreen_renderer": bool(cameras),
    }


def _refuse_ours(settings: Mapping[str, Any], ours: Collection[str]) -> None:
    for name in settings.keys() & ours:
        raise InputError(
            f"{name} cannot be given to robosuite here. Use camera_name, observation_width, "
            "observation_height and object_state, and the episode's own seed and limit."
        )


def _layout(simulator: Any) -> tuple[object, ...]:
    sensed = simulator._get_observations(force_update=True)
    sizes = len(parts.agent_pos(simulator, sensed)), len(sensed.get("object-state", ()))
    return list(parts.action_limits(simulator).items()), sizes


def _space_of(numbers: Observation, pixels: Mapping[str, gym.Space[Any]]) -> gym.Space[Any]:
    spaces: dict[str, gym.Space[Any]] = {"pixels": gym.spaces.Dict(dict(pixels))} if pixels else {}
    spaces |= {key: gym.spaces.Box(-math.inf, math.inf, v.shape) for key, v in numbers.items()}
    return gym.spaces.Dict(spaces)
