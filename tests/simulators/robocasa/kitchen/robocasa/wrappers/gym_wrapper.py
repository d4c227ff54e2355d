"""RoboCasa's keys and thresholds, on real robosuite."""

import numpy as np
import robosuite

CAMERAS = {
    "robot0_agentview_left": "agentview",
    "robot0_agentview_right": "sideview",
    "robot0_eye_in_hand": "robot0_eye_in_hand",
}
STATE = {
    "base_position": "base_pos",
    "base_rotation": "base_quat",
    "end_effector_position_relative": "base_to_eef_pos",
    "end_effector_rotation_relative": "base_to_eef_quat",
    "gripper_qpos": "gripper_qpos",
}


class RoboCasaGymEnv:
    def __init__(self, env_name, camera_widths, camera_heights, split, obj_registries):
        if "lightwheel" not in obj_registries:
            raise ValueError("Probabilities contain NaN")  # As RoboCasa does with no meshes.
        self.env = robosuite.make(
            env_name,
            robots="PandaOmron",
            camera_names=list(CAMERAS.values()),
            camera_widths=camera_widths,
            camera_heights=camera_heights,
            ignore_done=True,
        )
        self.split, self.seeds = split, []

    def reset(self, seed):
        self.seeds.append(seed)
        self.env.rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state
        self.env.set_ep_meta({"lang": f"{type(self.env).__name__.lower()} in kitchen {seed}"})
        return self._observe(self.env.reset()), {"success": False}

    def step(self, action):
        given = {key.removeprefix("action."): values for key, values in action.items()}
        parts = {
            "right": [*given["end_effector_position"], *given["end_effector_rotation"]],
            "right_gripper": np.where(given["gripper_close"] < 0.5, -1, 1),
            "base": given["base_motion"][:3],
            "torso": given["base_motion"][3:],
        }
        vector = self.env.robots[0].create_action_vector(parts)
        vector[-1] = -1 if given["control_mode"][0] < 0.5 else 1
        sensed, _, done, info = self.env.step(vector)
        success = bool(self.env._check_success())
        return self._observe(sensed), float(success), done, False, info | {"success": success}

    def close(self):
        self.env.close()

    def _observe(self, sensed):
        state = {f"state.{key}": np.float32(sensed[f"robot0_{own}"]) for key, own in STATE.items()}
        video = {f"video.{k}": sensed[f"{own}_image"][::-1].copy() for k, own in CAMERAS.items()}
        return state | video
