"""The seam between an env and the game behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.columns import Mode
from demoreel.sim.minecraft.controls import Controls

Event = dict[str, Any]
# From the player's feet: the first x and the x past the last, then y, then z.
VoxelBox = tuple[int, ...]


@dataclass(slots=True)
class BackendObservation:
    """What the player sees and has. docs/envs.md gives the meaning of each value."""

    rgb: NDArray[np.uint8] | None  # None where the env draws no frames.
    vitals: NDArray[np.float32]
    pose: NDArray[np.float32]
    inventory_ids: NDArray[np.int32]
    inventory_counts: NDArray[np.int32]
    equipped_slot: int
    ui_mode: int
    tick: int
    world_seed: int

    def as_gym_observation(self) -> dict[str, Any]:
        """A copy, in the form that Survival-v0 gives."""
        others = {
            "vitals": np.array(self.vitals, np.float32),
            "pose": np.array(self.pose, np.float32),
            "inventory_ids": np.array(self.inventory_ids, np.int32),
            "inventory_counts": np.array(self.inventory_counts, np.int32),
            "equipped_slot": int(self.equipped_slot),
            "ui_mode": int(self.ui_mode),
        }
        return others if self.rgb is None else {"rgb": np.array(self.rgb, np.uint8), **others}


@dataclass(slots=True)
class BackendTransition:
    """The result of a reset or a step."""

    observation: BackendObservation
    terminated: bool = False
    truncated: bool = False
    events: list[Event] = field(default_factory=list)
    info: dict[str, Any] = field(default_factory=dict)


@runtime_checkable
class Backend(Protocol):
    """A game that advances only when told to. It may have any of the abilities below too."""

    def reset(
        self, *, seed: int, options: dict[str, Any], width: int, height: int
    ) -> BackendTransition:
        """Make a world. A width and height of 0 ask for no frames."""

    def step(self, control: Controls, *, frame_skip: int, control_mode: Mode) -> BackendTransition:
        """Hold the controls for `frame_skip` ticks."""

    def render(self) -> NDArray[np.uint8] | None:
        """The picture as it is now."""

    def close(self) -> None:
        """Let go of the game."""


@runtime_checkable
class TakesCommands(Protocol):
    """A backend that runs game commands, as callbacks and task files need."""

    def check_command(self, command: str) -> None:
        """Raise InputError if it is known that the command could never run."""

    def run_command(self, command: str) -> None:
        """Do all of it, or raise InputError and do none."""

    def observe(self) -> BackendTransition:
        """What is to be seen now, with no tick passing."""


@runtime_checkable
class SavesState(Protocol):
    """A backend that can go back to an earlier moment."""

    def save_state(self) -> dict[str, Any]:
        """All that decides the future, as plain data."""

    def restore_state(self, state: Any) -> None:
        """Go on from what `save_state` gave."""


@runtime_checkable
class NamesItems(Protocol):
    """A backend that says what its item ids mean."""

    item_names: Sequence[str]  # By id. Blocks have the ids of their items.


@runtime_checkable
class ChecksOptions(Protocol):
    def check_options(self, options: dict[str, Any]) -> None:
        """Raise InputError if no reset could take them."""


@runtime_checkable
class WarmsUp(Protocol):
    def warm_up(self) -> None:
        """Do now whatever would otherwise stall the game later."""


@runtime_checkable
class SeesMore(Protocol):
    """Pictures beyond the observation's."""

    label_names: Sequence[str]  # By the values of a segmentation.

    def draw(self, width: int, height: int) -> NDArray[np.uint8]:
        """The view at another size."""

    def depth(self) -> NDArray[np.float32]:
        """For each pixel, blocks along the gaze."""

    def segmentation(self) -> NDArray[np.uint8]:
        """For each pixel, an index into `label_names`."""

    def voxels(self, box: VoxelBox) -> NDArray[np.uint8]:
        """The ids of the blocks round the player."""
