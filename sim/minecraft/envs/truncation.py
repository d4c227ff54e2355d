"""A wrapper that `gymnasium.make` adds to our envs."""

from typing import Any, SupportsFloat

import gymnasium as gym


class NameTruncation(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Says why an episode was cut short when the limit is Gymnasium's rather than the env's."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._limit = env.spec.max_episode_steps if env.spec else None
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._steps = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        result = self.env.step(action)
        self._steps += 1
        if result[3] and self._steps == self._limit:
            result[4]["truncation_reason"] = "max_episode_steps"
        return result
