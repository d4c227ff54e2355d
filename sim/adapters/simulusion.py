"""The adapters for simulusion's two MineRL envs: Minecraft Diamond, and an env with 13 actions."""

from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import gymnasium as gym

from demoreel.schemas.capabilities import AdapterWrapper, Declaration, EnvFacts
from demoreel.schemas.codecs import ActionCodec
from demoreel.schemas.errors import InputError
from demoreel.sim.adapters.intercepting import actions_sent_to
from demoreel.sim.adapters.making import note_making
from demoreel.sim.adapters.minerl import load_minerl
from demoreel.sim.adapters.old_gym import OldGymEnv, StepTuple, with_failure
from demoreel.sim.minecraft.codecs.diamond import ACTIONS
from demoreel.sim.minecraft.controls import Controls
from demoreel.sim.minecraft.envs.diamond import TASK_TEXTS, DiamondActions
from demoreel.sim.minecraft.minestudio import controls_after
from demoreel.sim.minecraft.spaces import GAME, REAL_GAME

DIAMOND_ID, DISCRETE_ID = "demoreel/MineRLDiamond-v0", "demoreel/MineRLDiscrete-v0"


class MineRLDiamondEnv(OldGymEnv):
    """Gives MinecraftDiamondEnv the labels of Diamond-v0. `Controls` become the nearest action."""

    def __init__(self, simulator: Any) -> None:
        super().__init__(simulator)
        names = list(simulator.action_names)
        if names != list(ACTIONS)[: len(names)]:
            raise InputError(
                f"This MinecraftDiamondEnv has other actions than DreamerV3's: {', '.join(names)}. "
                "Wrap it in a class of your own, and it is recorded as any old Gym env is."
            )
        self._actions = DiamondActions(len(names))
        self._engine = simulator._env  # It has no public name.
        self.action_codec: ActionCodec = self._actions.codec
        self.executed_controls = Controls()
        self.declaration = replace(self.declaration, why_inexact=REAL_GAME)

    def step(self, action: Any) -> StepTuple:
        index = self.to_action(action) if isinstance(action, Controls) else self.as_action(action)
        with actions_sent_to(self._engine) as sent:
            observation, reward, terminated, truncated, info = super().step(index)
        self.executed_controls = controls_after({}, sent[0], GAME)  # With its sticky keys.
        if self.simulator.task == "diamond":
            info["is_success"] = info["achievements"]["diamond"]
        return observation, reward, terminated, truncated, info

    def as_action(self, action: Any) -> int:
        return self._actions.checked(action)

    def to_controls(self, action: Any) -> Controls:
        return self._actions.to_controls(action, False)

    def to_action(self, controls: Controls) -> int:
        return self._actions.to_action(controls)

    def facts(self) -> EnvFacts:
        return EnvFacts(task=TASK_TEXTS[self.simulator.task], ticks_per_step=1)

    def _seed(self, seed: int) -> dict[str, Any]:
        if callable(seed_world := getattr(self._engine, "seed", None)):
            seed_world(seed)  # The env's own seed reaches only its action space.
        return super()._seed(seed)


class MineRLDiscreteAdapter(AdapterWrapper):
    """Reports a crash of the game as a backend error. The env itself reports it as a death."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        names = env.get_wrapper_attr("action_names")
        self.declaration = Declaration(action_names=names, why_inexact=REAL_GAME)

    def step(self, action: Any) -> StepTuple:
        return with_failure(self.env.step(action))

    def facts(self) -> EnvFacts:
        return EnvFacts(ticks_per_step=1)


def make_diamond(**arguments: Any) -> MineRLDiamondEnv:
    try:
        module = import_module("simulusion.envs.minecraft_diamond")
    except ModuleNotFoundError as error:
        if error.name != "simulusion.envs.minecraft_diamond":
            raise
        raise InputError(
            "This simulusion has no MinecraftDiamondEnv, which is in no release up to 1.1.0. "
            "Install it with: pip install git+https://github.com/ParamThakkar123/simulusion"
        ) from None
    return MineRLDiamondEnv(module.MinecraftDiamondEnv(**arguments))


def make_discrete(backend: str = "minerl", **arguments: Any) -> Any:
    if backend == "minerl" and "env" not in arguments and find_spec("minerl"):
        load_minerl()
    module = import_module("simulusion.envs.minecraft_env")
    return module.MinecraftDiscreteEnv(backend=backend, **arguments)


def register(env_id: str) -> None:
    if env_id not in gym.registry:
        maker = "make_diamond" if env_id == DIAMOND_ID else "make_discrete"
        gym.register(env_id, f"{__name__}:{maker}")


def adapt(simulator: Any) -> gym.Env[Any, Any]:
    return _discrete(simulator) if isinstance(simulator, gym.Env) else _diamond(simulator)


def _diamond(game: Any) -> MineRLDiamondEnv:
    env = MineRLDiamondEnv(game)
    kept = {"size": game._size, "length": game._length, "pitch_limit": game._pitch_limit}
    kept |= {"task": game.task, "sticky_jump": game._sticky_jump_length}
    # The env does not keep break_speed, but it sets this only if the speed was 1.
    if game._sticky_attack_length:
        kept |= {"break_speed": 1, "sticky_attack": game._sticky_attack_length}
    register(DIAMOND_ID)
    note_making(env, DIAMOND_ID, **kept)
    return env


def _discrete(env: gym.Env[Any, Any]) -> MineRLDiscreteAdapter:
    game: Any = env.unwrapped
    if game.spec is None:
        usual = import_module("simulusion.envs.minecraft_env").MINECRAFT_ACTION_SET
        actions = {} if game._action_set == usual else {"action_set": game._action_set}
        # If the env was given a ready backend, its own env_id need not match that backend.
        env_id = getattr(getattr(game.env, "spec", None), "id", game.env_id)
        register(DISCRETE_ID)
        note_making(game, DISCRETE_ID, env_id=env_id, backend=game.backend, **actions)
    return MineRLDiscreteAdapter(env)
