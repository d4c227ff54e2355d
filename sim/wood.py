"""demoreel/Wood-v0: collect three logs."""

from typing import Any

from demoreel.schemas.capabilities import Policy
from demoreel.schemas.errors import InputError
from demoreel.sim.backend import BackendObservation, BackendTransition
from demoreel.sim.expert import WoodExpert
from demoreel.sim.rewards import RewardResult
from demoreel.sim.survival import Info, Observation, SurvivalEnv
from demoreel.sim.world.backend import WorldBackend

LOGS_WANTED = 3
_DEFAULTS: dict[str, Any] = {"width": 64, "height": 64, "frame_skip": 1, "max_episode_steps": 1200}


class WoodEnv(SurvivalEnv):
    """Each log gives a reward of 1, and the third ends the episode with `info["is_success"]`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012
    task = "Collect three logs."

    def __init__(self, **parameters: Any) -> None:
        super().__init__(**_DEFAULTS | parameters)
        if parameters.get("reward_function") is None:
            self.reward_function = self._reward_logs
        self._logs = self._most_logs = self._rewarded = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        self._logs = self._most_logs = self._rewarded = 0
        return super().reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        observation, reward, terminated, truncated, info = super().step(action)
        return observation, reward, terminated or info["is_success"], truncated, info

    def make_expert(self) -> Policy:
        if not isinstance(self.backend, WorldBackend):
            raise InputError(
                "The scripted expert reads the built-in world, so it needs that backend."
            )
        return WoodExpert(self.backend)

    def _seen(self, transition: BackendTransition) -> tuple[Observation, Info]:
        for event in transition.events:
            if event["type"] == "inventory_delta" and event["item"].endswith("_log"):
                self._logs += event["delta"]
        # The most ever held, so that placing a log and mining it again earns nothing.
        self._most_logs = max(self._most_logs, self._logs)
        observation, info = super()._seen(transition)
        return observation, info | {"is_success": self._most_logs >= LOGS_WANTED}

    def _reward_logs(
        self, previous: BackendObservation, transition: BackendTransition
    ) -> RewardResult:
        new, self._rewarded = float(self._most_logs - self._rewarded), self._most_logs
        return RewardResult(new, {"logs": new})
