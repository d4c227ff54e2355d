"""Survival-v0's fair expert. On land it digs straight down for stone, as a learner can."""

import math

from demoreel.schemas.errors import InputError
from demoreel.sim.minecraft.expert.hands import Intent
from demoreel.sim.minecraft.expert.planning import Mine, Resources, name_of, plan
from demoreel.sim.minecraft.expert.skills import Skills, best_tool, cell_of
from demoreel.sim.minecraft.world.data import IDS, NAMES, SOLID, Ingredient
from demoreel.sim.minecraft.world.exact import cos, sin

_STONE = IDS["stone"]
_STRAIGHT_DOWN = 90.0
_OFF_CENTRE = 0.19  # A player who is nearer than this to a block's middle fits into its hole.


class ShaftSkills(Skills):
    def mine(self, blocks: tuple[int, ...]) -> Intent:
        player = self._player
        if _STONE not in blocks or player.fluid:
            return super().mine(blocks)
        angles, tool = (player.yaw, _STRAIGHT_DOWN), best_tool(self._tools, _STONE)
        if player.pitch < _STRAIGHT_DOWN - 1:
            return Intent(angles, tool)
        (x, y, z), keys = cell_of(player), self._towards_the_middle()
        # A full step would pass the middle. But a player who sneaks cannot drop into a hole.
        sneaks = any(keys) and bool(SOLID[self._world.terrain[x, y - 1, z]])
        return Intent(angles, tool, sneak=sneaks, attack=True, shuffle=keys)

    def _towards_the_middle(self) -> tuple[int, int]:
        """Choose the keys, right and ahead, that lead to the middle of the block underfoot."""
        player = self._player
        x, z = 0.5 - player.x % 1, 0.5 - player.z % 1
        if max(abs(x), abs(z)) < _OFF_CENTRE:
            return 0, 0
        right = -x * cos(player.yaw) - z * sin(player.yaw)
        ahead = -x * sin(player.yaw) + z * cos(player.yaw)
        if abs(right) > abs(ahead):
            return int(math.copysign(1, right)), 0
        return 0, int(math.copysign(1, ahead))


def require_no_ore(goal: Ingredient) -> None:
    """Refuse a goal for which the expert would have to see through stone after all."""
    for task in plan(goal, 1, Resources((), frozenset())):
        if isinstance(task, Mine) and NAMES[task.blocks[0]].endswith("_ore"):
            raise InputError(
                f"Survival-v0's fair expert does not search for ore, which {name_of(goal)} needs. "
                "Give the env a goal such as obtain='stone_pickaxe', or use the usual expert."
            )
