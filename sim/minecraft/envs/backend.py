"""The interface between an env and the game behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.columns import Mode
from demoreel.sim.minecraft.controls import Controls

Event = dict[str, Any]
# Offsets from the player's feet: x from, x to, y from, y to, z from, z to. Upper ends are left out.
VoxelBox = tuple[int, ...]


@dataclass(slots=True)
class BackendObservation:
    """What the player sees and has, as a backend reports it. docs/envs.md explains the values.

    Args:
        rgb: The picture as uint8 [height, width, 3], or None if the env draws no frames.
        vitals: Health, food and six other values, each from 0 to 1.
        pose: Ten values for the player's position, velocity and view, each from -1 to 1.
        inventory_ids: The item id in each of the 36 slots. 0 is empty.
        inventory_counts: The number of items in each slot.
        equipped_slot: The selected hotbar slot, from 0 to 8.
        ui_mode: The open screen, or 0 for none.
        tick: The game's clock, in ticks.
        world_seed: The world's seed.

    Example:
        vitals, pose = np.ones(8, np.float32), np.zeros(10, np.float32)
        slots = np.zeros(36, np.int32)
        seen = demoreel.sim.BackendObservation(None, vitals, pose, slots, slots, 0, 0, 0, 7)
    """

    rgb: NDArray[np.uint8] | None
    vitals: NDArray[np.float32]
    pose: NDArray[np.float32]
    inventory_ids: NDArray[np.int32]
    inventory_counts: NDArray[np.int32]
    equipped_slot: int
    ui_mode: int
    tick: int
    world_seed: int

    def as_gym_observation(self) -> dict[str, Any]:
        """Return a copy in the form of Survival-v0's observations."""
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
    """What a backend returns from a reset or a step.

    Args:
        observation: What the player now sees and has.
        terminated: Whether the episode has ended, as when the player dies.
        truncated: Whether the episode was cut short.
        events: What has happened since the last transition. Each event is a dict with a "type".
        info: Anything else to report. It becomes part of the env's info.

    Example:
        vitals, pose = np.ones(8, np.float32), np.zeros(10, np.float32)
        slots = np.zeros(36, np.int32)
        seen = demoreel.sim.BackendObservation(None, vitals, pose, slots, slots, 0, 0, 0, 7)
        died = demoreel.sim.BackendTransition(seen, terminated=True, events=[{"type": "death"}])
    """

    observation: BackendObservation
    terminated: bool = False
    truncated: bool = False
    events: list[Event] = field(default_factory=list)
    info: dict[str, Any] = field(default_factory=dict)


@runtime_checkable
class Backend(Protocol):
    """A game that advances only when it is told to. Give one to a Minecraft env as `backend`.

    A backend may also implement `TakesCommands` and `SavesState`.
    """

    def reset(
        self, *, seed: int, options: dict[str, Any], width: int, height: int
    ) -> BackendTransition:
        """Make a world and begin an episode. A width and height of 0 ask for no frames."""

    def step(self, control: Controls, *, frame_skip: int, control_mode: Mode) -> BackendTransition:
        """Hold the controls for `frame_skip` ticks."""

    def render(self) -> NDArray[np.uint8] | None:
        """Return the current picture."""

    def close(self) -> None:
        """Release the game."""


@runtime_checkable
class TakesCommands(Protocol):
    """A backend that runs game commands, as callbacks and task files need."""

    def check_command(self, command: str) -> None:
        """Raise InputError if it is known that the command could never run."""

    def run_command(self, command: str) -> None:
        """Run the whole command, or raise InputError and change nothing."""

    def observe(self) -> BackendTransition:
        """Return the current transition, without letting a tick pass."""


@runtime_checkable
class SavesState(Protocol):
    """A backend that can go back to an earlier moment."""

    def save_state(self) -> dict[str, Any]:
        """Return everything that decides the game's future, as plain data."""

    def restore_state(self, state: Any) -> None:
        """Go back to a state that `save_state` returned."""


@runtime_checkable
class NamesItems(Protocol):
    """A backend that says what its item ids mean."""

    item_names: Sequence[str]  # By id. Blocks have the ids of their items.


@runtime_checkable
class ChecksOptions(Protocol):
    def check_options(self, options: dict[str, Any]) -> None:
        """Raise InputError if no reset could accept these options."""


@runtime_checkable
class WarmsUp(Protocol):
    def warm_up(self) -> None:
        """Do now whatever would otherwise stall the game later."""


@runtime_checkable
class SeesMore(Protocol):
    """A backend that can also give depth, segmentation, voxels and pictures of any size."""

    label_names: Sequence[str]  # By the values of a segmentation.

    def draw(self, width: int, height: int) -> NDArray[np.uint8]:
        """Draw the view at another size."""

    def depth(self) -> NDArray[np.float32]:
        """Return each pixel's distance along the line of sight, in blocks."""

    def segmentation(self) -> NDArray[np.uint8]:
        """Return each pixel's index into `label_names`."""

    def voxels(self, box: VoxelBox) -> NDArray[np.uint8]:
        """Return the ids of the blocks around the player."""
