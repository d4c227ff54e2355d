"""The 25 actions of DreamerV3's Minecraft Diamond."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoreel.schemas.codecs.base import diffuse
from demoreel.schemas.errors import InputError
from demoreel.sim.minecraft.codecs.base import MinecraftCodec
from demoreel.sim.minecraft.controls import INDEX, Controls, control_array, split_controls
from demoreel.sim.minecraft.scheme import MOVE_THRESHOLD

TURN = 15.0  # degrees
WOOD_ACTIONS = 12  # The wood task has only the first 12 actions.

_MOVES = {
    "noop": Controls(),
    "attack": Controls(attack=True),
    "turn_up": Controls(pitch_delta=-TURN),
    "turn_down": Controls(pitch_delta=TURN),
    "turn_left": Controls(yaw_delta=-TURN),
    "turn_right": Controls(yaw_delta=TURN),
    "forward": Controls(move_z=1.0),
    "back": Controls(move_z=-1.0),
    "left": Controls(move_x=-1.0),
    "right": Controls(move_x=1.0),
    "jump": Controls(move_z=1.0, jump=True),
}
_COMMANDS = (
    "place dirt", "craft planks", "craft stick", "craft crafting_table", "place crafting_table",
    "craft wooden_pickaxe", "craft stone_pickaxe", "craft iron_pickaxe", "equip stone_pickaxe",
    "equip wooden_pickaxe", "equip iron_pickaxe", "craft furnace", "place furnace",
    "smelt iron_ingot",
)  # fmt: skip
# By name: the controls, and the command if there is one.
ACTIONS: dict[str, tuple[Controls, str | None]] = {
    **{name: (controls, None) for name, controls in _MOVES.items()},
    **{command.replace(" ", "_"): (Controls(), command) for command in _COMMANDS},
}


class DiamondCodec(MinecraftCodec, frozen=True, kw_only=True, tag="diamond"):
    """The codec for Diamond-v0, whose actions each do one thing, such as turning or crafting.

    Controls cannot express the actions that are commands, so a store keeps each action as it was
    given.

    Attributes:
        count: The number of actions: 25, or 12 for the wood task.
    """

    keeps_actions: ClassVar = True

    count: int = len(ACTIONS)

    def __post_init__(self) -> None:
        if self.count not in (WOOD_ACTIONS, len(ACTIONS)):
            raise InputError(
                f"count is {len(ACTIONS)}, or {WOOD_ACTIONS} for wood, not {self.count!r}."
            )

    @property
    def nvec(self) -> NDArray[np.int64]:
        return np.array(self.count, np.int64)

    def encode(self, controls: ArrayLike) -> NDArray[np.int64]:
        named = split_controls(controls)
        yaw, pitch = named["yaw_delta"], named["pitch_delta"]
        sideways = np.abs(yaw) >= np.abs(pitch)
        wishes = {  # The first that holds is chosen.
            "turn_left": sideways & (yaw < -TURN / 2),
            "turn_right": sideways & (yaw > TURN / 2),
            "turn_up": pitch < -TURN / 2,
            "turn_down": pitch > TURN / 2,
            "attack": named["attack"],
            "jump": named["jump"],
            "forward": named["move_z"] > MOVE_THRESHOLD,
            "back": named["move_z"] < -MOVE_THRESHOLD,
            "left": named["move_x"] < -MOVE_THRESHOLD,
            "right": named["move_x"] > MOVE_THRESHOLD,
        }
        return np.asarray(
            np.select([*wishes.values()], [*map(list(ACTIONS).index, wishes)]), np.int64
        )

    def decode(self, actions: ArrayLike) -> NDArray[np.float32]:
        table = np.stack([controls.to_array() for controls, _ in ACTIONS.values()])
        return np.asarray(table[self._checked(actions)])

    def env_action(self, action: ArrayLike, observation: Any) -> int:
        """Return the action's index unchanged, because the env adds sticky keys and commands to it.

        Args:
            action: The action's index.
            observation: Not used by this codec.

        Example:
            assert demoreel.action_codec("diamond").env_action(6, None) == 6
        """
        return int(self._checked(action))

    def is_command(self, actions: ArrayLike) -> NDArray[np.bool_]:
        return np.asarray(np.greater_equal(actions, len(_MOVES)))

    @property
    def choice_names(self) -> tuple[str, ...]:
        return tuple(ACTIONS)[: self.count]

    def carry(self, controls: ArrayLike, breaks: ArrayLike = ()) -> NDArray[np.float32]:
        carried = control_array(controls).copy()
        for at in (INDEX["yaw_delta"], INDEX["pitch_delta"]):
            carried[:, at] = diffuse(carried[:, at], np.array([-TURN, 0, TURN]), breaks)
        return carried
