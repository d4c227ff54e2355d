"""The seam between an env and the game behind it."""

from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.columns import Mode
from demoreel.schemas.controls import Controls

Event = dict[str, Any]


@dataclass(frozen=True, slots=True)
class BackendObservation:
    """What the player sees and has. docs/envs.md gives the meaning of each value."""

    rgb: NDArray[np.uint8]
    vitals: NDArray[np.float32]
    pose: NDArray[np.float32]
    inventory_ids: NDArray[np.int32]
    inventory_counts: NDArray[np.int32]
    equipped_slot: int
    ui_mode: int
    tick: int
    world_seed: int

    def as_gym_observation(self) -> dict[str, Any]:
        return {
            "rgb": np.array(self.rgb, np.uint8),
            "vitals": np.array(self.vitals, np.float32),
            "pose": np.array(self.pose, np.float32),
            "inventory_ids": np.array(self.inventory_ids, np.int32),
            "inventory_counts": np.array(self.inventory_counts, np.int32),
            "equipped_slot": int(self.equipped_slot),
            "ui_mode": int(self.ui_mode),
        }


@dataclass(frozen=True, slots=True)
class BackendTransition:
    """The result of a reset or a step."""

    observation: BackendObservation
    terminated: bool = False
    truncated: bool = False
    events: list[Event] = field(default_factory=list)
    info: dict[str, Any] = field(default_factory=dict)


@runtime_checkable
class Backend(Protocol):
    """A game that advances only when told to. It may also have `state_hash` and `rules_version`."""

    def reset(
        self, *, seed: int, options: dict[str, Any], width: int, height: int
    ) -> BackendTransition: ...

    def step(self, control: Controls, *, frame_skip: int, control_mode: Mode) -> BackendTransition:
        """Hold the controls for `frame_skip` ticks."""

    def render(self) -> NDArray[np.uint8] | None: ...

    def close(self) -> None: ...
