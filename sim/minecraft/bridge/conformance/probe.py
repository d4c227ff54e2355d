"""The helper through which the checks play the game and read its state."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.columns import Mode
from demoreel.sim.minecraft.bridge.client import SocketBackend
from demoreel.sim.minecraft.controls import Controls
from demoreel.sim.minecraft.envs.backend import BackendObservation, BackendTransition
from demoreel.sim.minecraft.spaces import INVENTORY, unpack_pose

_SETTLING_TICKS = 10
_FURTHEST = 3000  # Blocks from the origin. Beyond that, a pose is too coarse to show a stride.
_STAGE = ("/fill ~-4 ~-3 ~-4 ~4 ~-1 ~4 dirt", "/fill ~-4 ~ ~-4 ~4 ~3 ~4 air")


class FaultError(Exception):
    """The game is not as the protocol says."""


class CannotTellError(Exception):
    """The check cannot be made on this game."""


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise FaultError(otherwise)


class Probe:
    last: BackendTransition

    def __init__(self, game: SocketBackend) -> None:
        self.game = game

    @property
    def seen(self) -> BackendObservation:
        return self.last.observation

    @property
    def place(self) -> NDArray[np.float64]:
        place: NDArray[np.float64] = unpack_pose(self.seen.pose[None])[0][0]
        if np.abs(place).max() > _FURTHEST:
            raise CannotTellError(f"the player is over {_FURTHEST:,} blocks from the origin")
        return place

    @property
    def view(self) -> NDArray[np.float64]:
        """The player's yaw and pitch, in degrees."""
        return np.asarray(unpack_pose(self.seen.pose[None])[1][0])

    @property
    def frame(self) -> NDArray[np.int16]:
        return np.asarray(self.seen.rgb, np.int16)

    @property
    def items(self) -> int:
        return int(self.seen.inventory_counts.sum())

    def need(self, *capabilities: str) -> None:
        for capability in capabilities:
            if not self.game.offers(capability):
                raise CannotTellError(f"the bridge lacks {capability!r}")

    def reset(self, width: int = 128, height: int = 128) -> None:
        self.last = self.game.reset(seed=0, options={}, width=width, height=height)

    def begin(self, *commands: str) -> None:
        """Reset, stand still and look ahead.

        Level the ground first if the game can restore it later.
        """
        self.reset()
        is_open = self.seen.ui_mode == INVENTORY  # After a faulty reset.
        self.do(_SETTLING_TICKS, inventory=is_open)
        has_stage = self.game.offers("commands") and self.game.offers("restore_blocks")
        self.run(*(_STAGE if has_stage else ()), *commands)
        self.do(_SETTLING_TICKS, pitch_delta=-self.view[1].item(), hotbar_slot=0)

    def run(self, *commands: str) -> None:
        for command in commands:
            self.need("commands")
            self.game.run_command(command)

    def do(self, ticks: int = 4, mode: Mode = "agent", **controls: Any) -> None:
        self.last = self.game.step(Controls(**controls), frame_skip=ticks, control_mode=mode)
