"""The adapter for HierarchyCraft's examples, and for any world that is built with it."""

import importlib.metadata
import logging
import warnings
import zlib
from typing import Any, SupportsFloat

import gymnasium as gym
from hcraft.examples import RandomHcraftEnv  # Importing hcraft registers its examples.

from demoreel.schemas.capabilities import AdapterWrapper, Declaration, EnvFacts, PlayerView
from demoreel.schemas.masks import ACTION_MASK
from demoreel.sim.adapters.hcraft.expert import HcraftExpert, goals_of
from demoreel.sim.adapters.hcraft.wording import recipe_of, state_in_words

_RULES = f"hcraft {importlib.metadata.version('hcraft')}"
_UNSEEDED = "RandomHcraft-v1 draws a new world each time, unless it is made with --env-arg seed=N"


def register(env_id: str) -> None:
    """Turn off Gymnasium's checker, which warns about hcraft's integers in float spaces."""
    for spec in gym.registry.values():
        if str(spec.entry_point).startswith("hcraft."):
            spec.disable_env_checker = True


class Hcraft(AdapterWrapper):
    """Adds the legal actions and the success to hcraft's info, and changes nothing else."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        game: Any = env.unwrapped
        self._game = game
        # hcraft builds its spaces anew at each access, which is slow and forgets their seeds.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*precision lowered")
            self.observation_space, self.action_space = env.observation_space, env.action_space
        transformations = game.world.transformations
        is_unseeded = isinstance(game, RandomHcraftEnv) and game.seed is None
        if is_unseeded:
            logging.getLogger("demoreel").warning("%s. Without that, it cannot replay.", _UNSEEDED)
        self.declaration = Declaration(
            action_names=[transformation.name for transformation in transformations],
            action_notes=[recipe_of(transformation) for transformation in transformations],
            why_inexact=_UNSEEDED if is_unseeded else None,
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._completed(info)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, self._completed(info)

    def make_expert(self) -> HcraftExpert:
        return HcraftExpert(self._game)

    def facts(self) -> EnvFacts:
        # Sorted, since some examples take their tasks from a set.
        task = ", ".join(sorted(goal.name for goal in goals_of(self._game)))
        return EnvFacts(task=task or None, rules_version=_RULES)

    def state_hash(self) -> str:
        """Hash the whole state, including the other zones' items, which the observation omits."""
        state = self._game.state
        content = b"".join((state.player_inventory, state.position, state.zones_inventories))
        return f"{zlib.crc32(content):08x}"

    def player_view(self, width: int, height: int) -> PlayerView:
        return PlayerView(words=state_in_words(self._game))

    def _completed(self, info: dict[str, Any]) -> dict[str, Any]:
        added = {ACTION_MASK: info["action_is_legal"]}
        if endings := self._game.purpose.terminal_groups:
            added["is_success"] = any(end.terminated and _is_wanted(end) for end in endings)
        return added | info


def _is_wanted(ending: Any) -> bool:
    """Say whether an ending is good, unlike falling into lava.

    A task's reward has no public name.
    """
    return bool(sum(getattr(task, "_reward", 0) for task in ending.tasks) >= 0)


adapt = Hcraft
