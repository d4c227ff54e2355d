"""The adapter for MineStudio's MinecraftSim. It labels steps as the importer labels recordings."""

import os
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from demoreel.schemas.capabilities import Declaration, EnvFacts, PlayerView
from demoreel.schemas.codecs import ActionCodec
from demoreel.schemas.errors import InputError, choices, describe
from demoreel.schemas.infos import ALSO_OBSERVED
from demoreel.sim.adapters.intercepting import actions_sent_to
from demoreel.sim.adapters.making import note_making
from demoreel.sim.adapters.old_gym import StepTuple, with_failure
from demoreel.sim.minecraft.controls import Controls
from demoreel.sim.minecraft.envs.actions import BUTTONS, AgentActions, action_type_named, as_buttons
from demoreel.sim.minecraft.keys import KEYS
from demoreel.sim.minecraft.minestudio import (
    action_table,
    controls_after,
    location_in,
    ui_mode_in,
    unfitting,
)
from demoreel.sim.minecraft.spaces import GAME, REAL_GAME

ENV_ID = "demoreel/MineStudio-v0"

_KEYS = (*BUTTONS, "drop")  # Its "env" type declares no drop, but its agents press it.
_CAMERA = ("camera_binsize", "camera_maxval", "camera_mu", "camera_quantization_scheme")
_ENGINE = "engine/build/libs/mcprec-6.13.jar"
# These callbacks change neither the game nor what is seen of it, so replay does without them.
_BYSTANDERS = {"MineStudioCallback", "PlayCallback", "RecordCallback", "SpeedTestCallback"}


class MineStudioEnv(gym.Env[dict[str, Any], Any]):
    """A Gymnasium env that holds a MinecraftSim as `simulator`. `step` also takes `Controls`."""

    action_space: Any  # A Dict.

    def __init__(self, simulator: Any) -> None:
        self.simulator = simulator
        kinds = ("env", "agent")
        if (kind := simulator.action_type) not in kinds:
            raise InputError(f"There is no action_type {kind!r}. {choices(kind, kinds)}")
        actions = action_type_named(kind, _camera_of(simulator) if kind == "agent" else None)
        self._agent = actions if isinstance(actions, AgentActions) else None
        self.action_codec: ActionCodec = actions.codec
        self.action_space = self._agent.space if self._agent else _space_of_keys()
        self.observation_space = _observation_space(*simulator.obs_size)
        self.declaration = Declaration(why_inexact=REAL_GAME, seed=next_seed(simulator))
        self.executed_controls = Controls()
        self._held: Mapping[str, Any] = {}  # The last action that the engine got.
        self._last: dict[str, Any] = {}  # The last observation.
        self._ui_mode, self._task = GAME, None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        if options:
            raise InputError("MinecraftSim takes no options. Use its callbacks.")
        super().reset(seed=seed)
        if seed is not None:
            self.simulator.env.seed(seed)
        return self.began(*self.simulator.reset())

    def step(self, action: Any) -> StepTuple:
        given = self.to_action(action) if isinstance(action, Controls) else self.as_action(action)
        try:
            with actions_sent_to(self.simulator.env) as sent:
                result = self.simulator.step(given)  # It rewrites the dict, which is a copy.
        except Exception as error:
            if not (failure := self.failure_behind(error)):
                raise
            return self._last, 0.0, False, True, {"backend_error": describe(failure)}
        return self.stepped(sent[0], result)

    def close(self) -> None:
        self.simulator.close()

    def began(self, observation: Any, info: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """Convert the result of the simulator's own reset into this env's form."""
        self._held, self.executed_controls = {}, Controls()
        task = observation.get("task")  # TaskCallback's.
        self._task = task.get("text") if isinstance(task, Mapping) else None
        return self._seen(observation, info)

    def stepped(self, sent: Mapping[str, Any], result: StepTuple) -> StepTuple:
        """Convert the result of the simulator's own step.

        `sent` is the action that the engine got.
        """
        self.executed_controls = controls_after(self._held, sent, self._ui_mode)
        self._held = {key: np.copy(sent[key]) for key in KEYS if key in sent}
        observation, reward, terminated, truncated, info = result
        observation, info = self._seen(observation, info)
        if sent.get("chat"):
            info["commands"] = [str(sent["chat"])]
        self.simulator.info.pop("error", None)  # The sim never clears a key of its info.
        # The sim sets both terminated and truncated for a death.
        return with_failure((observation, reward, terminated, truncated and not terminated, info))

    def failure_behind(self, error: BaseException | None) -> BaseException | None:
        """Find the connection error behind an exception, if the engine has lost the game.

        The engine then gives up, and raises another error as it makes up an observation.
        """
        while error and not isinstance(error, OSError):
            error = error.__context__
        return error if self.simulator.env.done else None

    def as_action(self, action: Any) -> dict[str, Any]:
        if not isinstance(action, Mapping):
            raise InputError(f"An action is a dict, or Controls, not {reprlib.repr(action)}.")
        if self._agent:
            self._agent.to_controls(action, False)  # This refuses an index that is out of range.
            return {key: part.astype(np.int64) for key, part in self._agent.checked(action).items()}
        ((down, camera),) = action_table([action], "The step")
        for key in unfitting(action).get("action", ()):
            raise InputError(f"An action has no {key!r}. {choices(key, [*_KEYS, 'camera'])}")
        return {key: int(down[KEYS.index(key)]) for key in _KEYS} | {"camera": camera.copy()}

    def to_controls(self, action: Any) -> Controls:
        keys = self.as_action(action)
        keys = self.simulator.agent_action_to_env_action(keys) if self._agent else keys
        return controls_after(self._held, keys, self._ui_mode)

    def to_action(self, controls: Controls) -> Any:
        if self._agent:
            return self._agent.to_action(controls)
        return self.as_action(as_buttons(controls) | {"drop": controls.drop})

    def facts(self) -> EnvFacts:
        return EnvFacts(task=self._task, ticks_per_step=1)

    def player_view(self, width: int, height: int) -> PlayerView:
        whole = self.simulator.info["pov"]
        fits = whole.shape[0] <= height and whole.shape[1] <= width
        return PlayerView(np.ascontiguousarray(whole) if fits else None, self._ui_mode != GAME)

    def _seen(self, observation: Any, info: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        self._ui_mode = ui_mode_in(info)
        state = {"ui_mode": self._ui_mode, "location": np.array(location_in(info))}
        # As text, the frame would be many times the size of all else.
        kept = {key: info[key] for key in info if key != "pov"}
        if added := {key: observation[key] for key in observation if key != "image"}:
            kept[ALSO_OBSERVED] = added  # Callbacks add these, and declare no spaces for them.
        self._last = {**observation, **state}
        return self._last, kept


def next_seed(simulator: Any) -> int | None:
    """Return the seed of the world that the simulator's next reset will make."""
    seed: int | None = simulator.env._seed  # It has no public name.
    return seed


def make(callbacks: Any = (), camera_config: Any = None, **arguments: Any) -> MineStudioEnv:
    """Make a MinecraftSim.

    `callbacks` may be a task file's path, and `camera_config` may be a dict.
    """
    from minestudio.simulator import entry
    from minestudio.simulator.callbacks import MinecraftCallback, load_callbacks_from_config
    from minestudio.utils import get_mine_studio_dir

    known = set(entry.MinecraftSim.__init__.__annotations__) - {"return"}
    for name in arguments.keys() - known:  # MinecraftSim would silently ignore them.
        raise InputError(f"MinecraftSim has no argument {name!r}. {choices(name, sorted(known))}")
    if not Path(folder := get_mine_studio_dir(), _ENGINE).exists():  # It would offer to fetch it.
        raise InputError(
            f"MineStudio's engine is not in {folder}. Set MINESTUDIO_DIR to where it is, or "
            "download it with: python -m minestudio.simulator.entry -y"
        )
    if isinstance(callbacks, str | os.PathLike):
        callbacks = load_callbacks_from_config(MinecraftCallback.load_data_from_conf(callbacks))
    if isinstance(camera_config, Mapping):
        camera_config = entry.CameraConfig(**camera_config)
    arguments |= {"callbacks": list(callbacks), "camera_config": camera_config}
    return MineStudioEnv(entry.MinecraftSim(**arguments))


def register(env_id: str) -> None:
    if env_id not in gym.registry:
        # The checker would warn of the keys that callbacks add to observations.
        gym.register(env_id, f"{__name__}:make", disable_env_checker=True)


def adapt(simulator: Any) -> MineStudioEnv:
    if simulator is not simulator.unwrapped:
        raise InputError(
            f"This MinecraftSim is inside a {type(simulator).__name__}, but takes no seed as a "
            f"Gymnasium env must. Put your wrappers round demoreel.make_env({ENV_ID!r}, ...)."
        )
    env, world = MineStudioEnv(simulator), simulator.env.task
    names = ("action_type", "obs_size", "render_size", "num_empty_frames")
    chosen = {
        "inventory": world.inventory,
        "preferred_spawn_biome": world.preferred_spawn_biome,
        "callbacks": [c for c in simulator.callbacks if type(c).__name__ not in _BYSTANDERS],
    }
    settings = {name: getattr(simulator, name) for name in names}
    settings |= {name: value for name, value in chosen.items() if value}
    register(ENV_ID)
    note_making(env, ENV_ID, **settings, camera_config=_camera_of(simulator))
    return env


def _camera_of(simulator: Any) -> dict[str, Any]:
    return {name: getattr(simulator.action_transformer, name) for name in _CAMERA}


def _space_of_keys() -> spaces.Dict:
    parts: dict[str, gym.Space[Any]] = {key: spaces.Discrete(2) for key in _KEYS}
    return spaces.Dict(parts | {"camera": spaces.Box(-180, 180, (2,), np.float64)})


def _observation_space(width: int, height: int) -> spaces.Dict:
    """Build the observation space. MineStudio's own space swaps the width and the height."""
    return spaces.Dict(
        image=spaces.Box(0, 255, (height, width, 3), np.uint8),
        ui_mode=spaces.Discrete(8),
        location=spaces.Box(-np.inf, np.inf, (5,), np.float64),
    )
