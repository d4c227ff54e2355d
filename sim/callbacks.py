"""Callbacks that set up and change a Minecraft env. They have MineStudio's names and meanings."""

from demoreel.sim.minecraft.callbacks.base import Callback, Compose
from demoreel.sim.minecraft.callbacks.files import load_callbacks
from demoreel.sim.minecraft.callbacks.inventory import InitInventoryCallback
from demoreel.sim.minecraft.callbacks.observing import (
    DemonstrationCallback,
    PrevActionCallback,
    TaskCallback,
    VoxelsCallback,
)
from demoreel.sim.minecraft.callbacks.rewarding import GateRewardsCallback, RewardsCallback
from demoreel.sim.minecraft.callbacks.starting import (
    CommandsCallback,
    FastResetCallback,
    HardResetCallback,
    SummonMobsCallback,
)
from demoreel.sim.minecraft.callbacks.stepping import (
    JudgeResetCallback,
    MaskActionsCallback,
    SpeedTestCallback,
)

__all__ = [
    "Callback",
    "CommandsCallback",
    "Compose",
    "DemonstrationCallback",
    "FastResetCallback",
    "GateRewardsCallback",
    "HardResetCallback",
    "InitInventoryCallback",
    "JudgeResetCallback",
    "MaskActionsCallback",
    "PrevActionCallback",
    "RewardsCallback",
    "SpeedTestCallback",
    "SummonMobsCallback",
    "TaskCallback",
    "VoxelsCallback",
    "load_callbacks",
]
