"""The adapter for minecraft-gym's env, whose info says who had control and what each player did."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import minecraft_gym
from minecraft_gym.actions import ControlState
from minecraft_gym.backend import MockMinecraftBackend
from minecraft_gym.rewards import SparseSurvivalReward
from minecraft_gym.transport import PROTOCOL_VERSION, SocketMinecraftBackend

from demoreel.schemas.capabilities import AdapterWrapper, EnvFacts
from demoreel.schemas.columns import Mode
from demoreel.sim.adapters.intercepting import intercepted
from demoreel.sim.adapters.making import note_making
from demoreel.sim.minecraft.controls import Controls, as_stored, human_controls_of
from demoreel.sim.minecraft.envs.actions import SurvivalActions

_SETTINGS = ("width", "height", "frame_skip", "max_episode_steps", "item_registry_size")
_GREETING = ("protocol_version", "minecraft_version", "rules_version", "capabilities")


class MinecraftGymAdapter(AdapterWrapper):
    """Lets `step` also take `Controls`, and passes them to the backend unrounded."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self._game: Any = env.unwrapped
        self._actions = SurvivalActions()
        self._greeting: dict[str, Any] | None = None
        self.action_codec = self._actions.codec
        self.executed_controls = Controls()
        self.human_controls: Controls | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self.executed_controls, self.human_controls = Controls(), None
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        controls = self.to_controls(action)

        def unrounded(step: Any, rounded: ControlState, **settings: Any) -> Any:
            return step(ControlState(**controls.to_dict()), **settings)

        with intercepted(self._game.backend, "step", unrounded):
            *result, info = self.env.step(self.to_action(controls))
        self.human_controls = human_controls_of(info)
        executed = info.get("executed_action")
        self.executed_controls = (
            Controls.from_mapping(executed)
            if isinstance(executed, Mapping)
            else self.human_controls or controls
        )
        return *result, info

    def as_action(self, action: Any) -> Any:
        return self._actions.checked(action)

    def to_controls(self, action: Any) -> Controls:
        if isinstance(action, Controls):
            return as_stored(action)
        return self._actions.to_controls(action, False)

    def to_action(self, controls: Controls) -> Any:
        return self._actions.to_action(controls)

    @property
    def control_mode(self) -> Mode:
        return self._game.control_mode  # type: ignore[no-any-return]

    def set_control_mode(self, mode: Mode) -> None:
        self._game.set_control_mode(mode)

    def has_window(self) -> bool:
        return "human_input" in (self._bridge() or {}).get("capabilities", ())

    def facts(self) -> EnvFacts:
        return EnvFacts(ticks_per_step=self._game.frame_skip, bridge=self._bridge())

    def _bridge(self) -> dict[str, Any] | None:
        """Ask a connected game for its greeting, which minecraft-gym's client does not keep."""
        if self._greeting is None and isinstance(self._game.backend, SocketMinecraftBackend):
            hello = {"type": "hello", "protocol_version": PROTOCOL_VERSION}
            said = self._game.backend.connection.request(hello)
            self._greeting = {name: said[name] for name in _GREETING if name in said}
        return self._greeting


def register(env_id: str) -> None:
    """Do nothing, because importing minecraft_gym has registered its ids."""


def adapt(simulator: gym.Env[Any, Any]) -> MinecraftGymAdapter:
    game: Any = simulator.unwrapped
    if game.spec is None and type(game) is minecraft_gym.MinecraftSurvivalEnv:
        settings = {name: getattr(game, name) for name in _SETTINGS}
        if game.reward_function != SparseSurvivalReward():
            settings["reward_function"] = game.reward_function
        note_making(game, minecraft_gym.ENV_ID, backend=_name_of(game.backend), **settings)
    return MinecraftGymAdapter(simulator)


def _name_of(backend: Any) -> Any:
    names = {MockMinecraftBackend: "mock", SocketMinecraftBackend: "socket"}
    return names.get(type(backend), backend)
