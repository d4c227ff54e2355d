"""demoreel/Wood-v0: collect three logs."""

from typing import Any

from demoreel.sim.minecraft.envs.survival import SurvivalEnv

_DEFAULTS: dict[str, Any] = {"width": 64, "height": 64, "frame_skip": 1, "max_episode_steps": 1200}


class WoodEnv(SurvivalEnv):
    """Each log gives a reward of 1, and the third ends the episode with `info["is_success"]`."""

    def __init__(self, **parameters: Any) -> None:
        super().__init__(obtain="log", count=3, **_DEFAULTS | parameters)
        self.task = "Collect three logs."
