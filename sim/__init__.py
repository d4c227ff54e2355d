"""The Minecraft envs, seams for your own backend or rewards, and the orders of robots' actions."""

from demoreel.schemas.bridge import BridgeError
from demoreel.sim.adapters.robots.actions import reorder_actions
from demoreel.sim.backend import (
    Backend,
    BackendObservation,
    BackendTransition,
    SavesState,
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
    "RewardFunction",
    "RewardResult",
    "SavesState",
    "SparseSurvivalReward",
    "SurvivalEnv",
    "TakesCommands",
    "WoodEnv",
    "reorder_actions",
]
