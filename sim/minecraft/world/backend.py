"""The built-in world as a backend."""

from functools import cache
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from demoreel.schemas.columns import Mode
from demoreel.schemas.errors import InputError, choices
from demoreel.sim.minecraft.controls import Controls
from demoreel.sim.minecraft.envs.backend import BackendTransition, VoxelBox
from demoreel.sim.minecraft.world import commands, saving
from demoreel.sim.minecraft.world.data import (
    BIOMES,
    BLOCKS,
    FIRST_MOB,
    ITEMS,
    KIND_NAMES,
    NAMES,
    lacking,
)
from demoreel.sim.minecraft.world.reports import WorldReporter
from demoreel.sim.minecraft.world.view.view import LABELS, View
from demoreel.sim.minecraft.world.world import RULES_VERSION, World

_OPTIONS = ("biome", "difficulty", "time", "weather", "break_speed", "keep_world")
_SETTERS = {"difficulty": "/difficulty {}", "time": "/time set {}", "weather": "/weather {}"}
_ITEM_EVENTS = ("craft_item", "pickup", "drop", "use_item", "place_block", "inventory_increased")
_EVENT_OBJECTS = {
    "kill_entity": KIND_NAMES[FIRST_MOB:],
    "mine_block": tuple(NAMES[block] for block in BLOCKS),
    **dict.fromkeys(_ITEM_EVENTS, tuple(NAMES[item] for item in ITEMS)),
}


class WorldBackend:
    """The built-in world.

    It has no window, so it executes the given controls in every control mode.
    """

    rules_version = RULES_VERSION
    reset_options = _OPTIONS
    item_names = NAMES
    label_names = LABELS
    event_objects = _EVENT_OBJECTS

    def __init__(self, aspect: float | None = None) -> None:
        self._aspect = aspect
        self._view = View()
        self._world: World | None = None
        self._size: tuple[int, int] | None = None
        self._frame: NDArray[np.uint8] | None = None

    @property
    def world(self) -> World:
        if self._world is None:
            raise ResetNeeded("There is no world yet. Call reset() first.")
        return self._world

    def reset(
        self, *, seed: int, options: dict[str, Any], width: int, height: int
    ) -> BackendTransition:
        """Make a world and begin an episode. With a width of 0, nothing is drawn."""
        self.check_options(options)
        kept = bool(options.get("keep_world") and self._size)
        world = self.world if kept else World(seed, options.get("biome"))
        if kept:
            world.respawn(world.terrain.clearing(options.get("biome")))
        world.game.break_speed = options.get("break_speed", 1.0)
        for command in _setters(options):
            commands.run(world, command)
        self._size = (width, height)
        self._adopt(world)
        info = {"reset_mode": "soft" if kept else "hard", "requested_seed": seed}
        return self._report(info | {"requested_seed_matches_world": seed == world.seed})

    def step(self, control: Controls, *, frame_skip: int, control_mode: Mode) -> BackendTransition:
        self.world.step(control, frame_skip)
        named = control.to_dict()
        return self._report(
            {
                "control_source": "agent",
                "policy_action": named,
                "human_action": None,
                "executed_action": named.copy(),
            }
        )

    def render(self) -> NDArray[np.uint8] | None:
        return None if self._frame is None else self._frame.copy()

    def close(self) -> None:
        self._frame = self._size = None

    def check_options(self, options: dict[str, Any]) -> None:
        for name in options.keys() - set(_OPTIONS):
            known = (*_OPTIONS, "commands", "state", "world_seed")
            raise InputError(f"There is no reset option {name!r}. {choices(name, known)}")
        for command in _setters(options):
            self.check_command(command)
        if options.get("biome") not in (None, *BIOMES):
            raise lacking("biome", options["biome"], BIOMES)
        speed = options.get("break_speed", 1.0)
        if not (isinstance(speed, int | float | np.integer | np.floating) and 0 < speed < 1e6):
            raise InputError(f"break_speed must be a positive number, not {speed!r}.")

    def check_command(self, command: str) -> None:
        commands.parse(command)

    def run_command(self, command: str) -> None:
        commands.run(self.world, command)
        self._reporter.note_items()

    def observe(self) -> BackendTransition:
        return self._report({})

    def state_hash(self) -> str:
        return self.world.state_hash()

    def save_state(self) -> dict[str, Any]:
        return saving.save(self.world)

    def restore_state(self, state: Any) -> None:
        self._adopt(saving.restore(state))

    def draw(self, width: int, height: int) -> NDArray[np.uint8]:
        return self._view.draw(self.world, width, height, self._aspect or width / height)

    def depth(self) -> NDArray[np.float32]:
        assert self._size
        return self._view.depth(*self._size)

    def segmentation(self) -> NDArray[np.uint8]:
        assert self._size
        return self._view.labels(*self._size)

    def voxels(self, box: VoxelBox) -> NDArray[np.uint8]:
        player, blocks = self.world.player, self.world.terrain.blocks
        feet = np.floor([player.x, player.y, player.z]).astype(int)
        low, high = feet + box[::2], feet + box[1::2]
        first, stop = np.clip(low, 0, blocks.shape), np.clip(high, 0, blocks.shape)
        out = np.zeros(high - low, np.uint8)
        if (first < stop).all():
            out[tuple(map(slice, first - low, stop - low))] = blocks[tuple(map(slice, first, stop))]
        return out

    @staticmethod
    @cache
    def warm_up() -> None:
        """Compile everything now, so that a player or a client need not wait in mid-game."""
        world = WorldBackend()
        world.reset(seed=0, options={}, width=16, height=16)
        for command in ("/give @s dirt 9", "/setblock ~ ~3 ~ stone", "/summon pig"):
            world.run_command(command)
        busy = Controls(pitch_delta=90, attack=True, drop=True)
        for controls in (busy, Controls(use=True), Controls(inventory=True)):
            world.step(controls, frame_skip=60, control_mode="agent")  # Long enough to pick it up.

    def _adopt(self, world: World) -> None:
        self._world, self._reporter = world, WorldReporter(world)

    def _report(self, info: dict[str, Any]) -> BackendTransition:
        if not self._size:
            raise ResetNeeded("There is no world yet. Call reset() first.")
        self._frame = self.draw(*self._size) if self._size[0] else None
        return self._reporter.report(self._frame, info)


def _setters(options: dict[str, Any]) -> list[str]:
    return [text.format(options[name]) for name, text in _SETTERS.items() if name in options]
