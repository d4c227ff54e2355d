"""demoreel/Wood-v0: collect three logs."""

from typing import Any

from demoreel.sim.minecraft.envs.survival import SurvivalEnv

_DEFAULTS: dict[str, Any] = {"width": 64, "height": 64, "frame_skip": 1, "max_episode_steps": 1200}


class WoodEnv(SurvivalEnv):
    """The env behind demoreel/Wood-v0, in which the player collects three logs.

    It is `SurvivalEnv` with `obtain="log"` and `count=3`. Each log earns 1, and the third ends the
    episode with `info["is_success"]`.

    Args:
        **parameters: Any parameter of `SurvivalEnv` except `obtain` and `count`. Four defaults
            differ: `width` and `height` are 64, `frame_skip` is 1, and `max_episode_steps` is
            1,200.

    Example:
        env = gym.make("demoreel/Wood-v0", width=128, height=128)
        observation, info = env.reset(seed=0)
    """

    def __init__(self, **parameters: Any) -> None:
        super().__init__(obtain="log", count=3, **_DEFAULTS | parameters)
        self.task = "Collect three logs."
