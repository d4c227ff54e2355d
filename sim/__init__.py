"""The Minecraft envs, and the seams for a backend or a reward function of your own."""

from demoreel.schemas.bridge import BridgeError
from demoreel.sim.backend import (
    Backend,
    BackendObservation,
    BackendTransition,
    NamesItems,
    SavesState,
    SeesMore,
    TakesCommands,
)
from demoreel.sim.diamond import DiamondEnv
from demoreel.sim.rewards import RewardFunction, RewardResult, SparseSurvivalReward
from demoreel.sim.survival import SurvivalEnv
from demoreel.sim.wood import WoodEnv

__all__ = [
    "Backend",
    "BackendObservation",
    "BackendTransition",
    "BridgeError",
    "DiamondEnv",
    "NamesItems",
    "RewardFunction",
    "RewardResult",
    "SavesState",
    "SeesMore",
    "SparseSurvivalReward",
    "SurvivalEnv",
    "TakesCommands",
    "WoodEnv",
]
