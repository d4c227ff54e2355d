"""A script for Diamond-v0 that decides by what the picture and the inventory show.

The usual expert makes for ore that lies behind stone, which a learner with pixels cannot imitate.
This one digs stairs, judges its depth by the cobblestone that it holds, tunnels straight on, and
turns aside only for what is in view.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from demoreel.sim.minecraft.expert.fair.moves import Moves
from demoreel.sim.minecraft.world.backend import WorldBackend
from demoreel.sim.minecraft.world.data import IDS, NAMES, TAGS
from demoreel.sim.minecraft.world.shortcuts import nearest_station
from demoreel.sim.minecraft.world.world import World

Choice = tuple[str, str]  # A subgoal, and the name of an action.

_PICKAXES = ("iron_pickaxe", "stone_pickaxe", "wooden_pickaxe")
_LOGS_WITHIN, _ORE_WITHIN = 3.5, 2.2  # Further off, ore is only a few dim pixels.
# There is no wood underground, so it takes enough for three tables, a pickaxe, fuel and mistakes.
_PLANKS, _STICKS = 20, 6
_STONE_FOR_TOOLS = 11  # A pickaxe and a furnace, made at one table.
# Stairs yield two or three cobblestones a level. From the usual height of the ground, this many
# lead to about height 10, and diamonds lie from 5 to 15.
_STONE_FROM_STAIRS = 146


class FairExpert:
    """A policy with no memory. After each call, `subgoal` says what its action was for."""

    def __init__(
        self, backend: WorldBackend, action_names: Sequence[str], pitch_limit: tuple[float, float]
    ) -> None:
        self.subgoal: str | None = None
        self._backend, self._pitch_limit = backend, pitch_limit
        self._actions = {name: index for index, name in enumerate(action_names)}

    def __call__(self, observation: Any) -> int:
        world = self._backend.world
        moves = Moves(world, self._pitch_limit)
        if blow := moves.fight():
            self.subgoal, action = "fight", blow
        elif "craft_planks" not in self._actions:  # The wood task.
            self.subgoal, action = _cut_trees(moves)
        else:
            self.subgoal, action = _Plan(world, moves).next_choice()
        return self._actions[action]


def _command(text: str) -> Choice:
    """Choose the action that runs a command such as "craft stick". The command is its subgoal."""
    return text, text.replace(" ", "_")


def _cut_trees(moves: Moves) -> Choice:
    return "mine log", moves.mine(TAGS["log"], _LOGS_WITHIN) or moves.roam(TAGS["log"])


class _Plan:
    """The way to a diamond, read off the inventory."""

    def __init__(self, world: World, moves: Moves) -> None:
        self._world, self._moves = world, moves
        totals = world.inventory.totals()
        self._stock = Counter({NAMES[item]: count for item, count in totals.items()})
        for tag, items in TAGS.items():
            self._stock[tag] = sum(totals[item] for item in items)
        self._pickaxe = next((name for name in _PICKAXES if self._stock[name]), None)

    def next_choice(self) -> Choice:
        if self._stock["log"]:
            return _command("craft planks")
        if self._pickaxe is None:
            return self._first_pickaxe()
        if self._world.inventory.held != IDS[self._pickaxe]:
            return _command(f"equip {self._pickaxe}")
        return self._next_tool() or self._dig()

    def _first_pickaxe(self) -> Choice:
        stock = self._stock
        if stock["stick"] < _STICKS and stock["planks"] >= 2:
            return _command("craft stick")
        has_begun = self._has("crafting_table") and stock["planks"] >= 3
        if stock["planks"] < _PLANKS and not has_begun:
            return _cut_trees(self._moves)
        return self._craft("wooden_pickaxe") or ("place crafting_table", self._moves.dig(down=True))

    def _next_tool(self) -> Choice | None:
        stock = self._stock
        if self._pickaxe == "iron_pickaxe":
            return None
        if stock["stick"] < 2 <= stock["planks"]:
            return _command("craft stick")
        if self._pickaxe == "wooden_pickaxe":
            has_stone = stock["cobblestone"] >= _STONE_FOR_TOOLS
            return self._craft("stone_pickaxe") if has_stone else None
        if stock["iron_ingot"] >= 3:
            return self._craft("iron_pickaxe")
        if not self._has("furnace"):
            return self._craft("furnace") if stock["cobblestone"] >= 8 else None
        if self._lacks_iron:
            return None
        return self._at("furnace", "smelt iron_ingot")

    def _dig(self) -> Choice:
        down = self._stock["cobblestone"] < _STONE_FROM_STAIRS
        ore = "diamond_ore" if self._pickaxe == "iron_pickaxe" else "iron_ore"
        is_wanted = ore == "diamond_ore" or (self._pickaxe == "stone_pickaxe" and self._lacks_iron)
        if is_wanted and (action := self._moves.mine((IDS[ore],), _ORE_WITHIN)):
            return f"mine {ore}", action
        return "dig stairs" if down else "dig a tunnel", self._moves.dig(down)

    def _craft(self, item: str) -> Choice | None:
        if self._has("crafting_table"):
            return self._at("crafting_table", f"craft {item}")
        can_make_one = self._stock["planks"] >= 4
        return _command("craft crafting_table") if can_make_one else None

    def _at(self, station: str, work: str) -> Choice | None:
        """None if there is no room to put the station down. Digging on soon makes some."""
        if nearest_station(self._world, IDS[station]):
            return _command(work)
        return _command(f"place {station}") if self._moves.can_place() else None

    def _has(self, station: str) -> bool:
        return bool(self._stock[station] or nearest_station(self._world, IDS[station]))

    @property
    def _lacks_iron(self) -> bool:
        return self._stock["iron_ore"] + self._stock["iron_ingot"] < 3
