"""Decides what the expert does next: fight or eat if it must, or else the plan's first task."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from demoreel.sim.minecraft.expert.hands import Hands, Intent
from demoreel.sim.minecraft.expert.legs import Legs
from demoreel.sim.minecraft.expert.planning import (
    Craft,
    Hunt,
    Mine,
    Resources,
    Smelt,
    Task,
    name_of,
    plan,
    station_of,
)
from demoreel.sim.minecraft.expert.skills import Skills
from demoreel.sim.minecraft.world.backend import WorldBackend
from demoreel.sim.minecraft.world.crafting import FUEL, INPUT, OUTPUT, Furnace
from demoreel.sim.minecraft.world.data import (
    BLOWS,
    DROP,
    FURNACE,
    ITEMS,
    KIND_NAMES,
    NAMES,
    TABLE,
    Ingredient,
)
from demoreel.sim.minecraft.world.inventory import CARRIED, MAIN, Stack
from demoreel.sim.minecraft.world.shortcuts import nearest_station
from demoreel.sim.minecraft.world.state import FULL_HEALTH
from demoreel.sim.minecraft.world.world import World

_STATIONS_WITHIN, _DROPS_WITHIN, _THREATS_WITHIN = 16.0, 10.0, 3.3
_UNDERGROUND = 4  # blocks below the ground
_HUNGRY, _HEALING = 12, 18  # food
_FOODS = tuple(item for item in ITEMS if ITEMS[item].food)
_HOSTILE = tuple(np.flatnonzero(BLOWS).tolist())


class Expert:
    """The expert as a policy. After each call, `subgoal` names its aim, such as "mine iron_ore"."""

    def __init__(
        self,
        backend: WorldBackend,
        goal: Ingredient,
        wanted: int | Callable[[], int],
        hands: Hands,
        skills: type[Skills] = Skills,
    ) -> None:
        self.subgoal: str | None = None
        self._backend, self._goal, self._wanted, self._hands = backend, goal, wanted, hands
        self._skills, self._legs = skills, Legs()

    def __call__(self, observation: Any) -> Any:
        world = self._backend.world
        skills = self._skills(world, self._hands, self._legs)
        self.subgoal, action = self._survive(world, skills) or self._work(world, skills)
        return self._hands.act(world, action) if isinstance(action, Intent) else action

    def _survive(self, world: World, skills: Skills) -> tuple[str, Intent] | None:
        for mob in skills.nearest(_HOSTILE, _THREATS_WITHIN):
            if skills.sees(mob):
                return f"fight {KIND_NAMES[mob.kind]}", skills.fight(mob)
        return self._eat(skills) if world.game.food <= _HUNGRY else None

    def _eat(self, skills: Skills) -> tuple[str, Intent] | None:
        foods = (item for item in _FOODS if item not in self._goal and skills.has(item))
        food = max(foods, key=lambda item: ITEMS[item].food or (), default=None)
        if not (food and self._hands.works_screens):
            return None
        return f"eat {NAMES[food]}", skills.eat(food)

    def _work(self, world: World, skills: Skills) -> tuple[str, Any]:
        stock, drops = world.inventory.totals(), skills.nearest((DROP,), _DROPS_WITHIN)
        have = sum(stock[item] for item in self._goal)
        count = have + self._wanted() if callable(self._wanted) else self._wanted
        if have >= count:
            return "done", Intent()
        for drop in drops:  # Count the drops that are flying to the player as already held.
            stock[drop.item] += drop.count * drop.provoked
        tasks = self._plan(world, stock, count)
        spare, inventory = partial(self._spare_slot, world, stock, count, tasks), world.inventory
        if not inventory.has_room_for(inventory.slots[CARRIED]) and (place := spare()) is not None:
            return "make room", self._hands.throw_away(world, place)
        for drop in drops[:6]:
            if drop.provoked or self._plan(world, stock + Counter({drop.item: 64}), count) == tasks:
                continue
            intent, fits = skills.fetch(drop), inventory.has_room_for(Stack(drop.item, 1))
            # Make room only on arrival, or the player would walk over what it threw.
            if intent == Intent() and not fits and (place := spare()) is not None:
                return "make room", self._hands.throw_away(world, place)
            return f"pick up {NAMES[drop.item]}", intent
        if not tasks or (isinstance(tasks[0], Craft | Smelt) and any(d.provoked for d in drops)):
            return f"pick up {NAMES[drops[0].item] if drops else name_of(self._goal)}", Intent()
        subgoal, action = self._do(world, skills, tasks)
        return subgoal, skills.in_the_air() or action if isinstance(action, Intent) else action

    def _do(self, world: World, skills: Skills, tasks: tuple[Task, ...]) -> tuple[str, Any]:
        task = tasks[0]
        if isinstance(task, Mine | Hunt):
            for block in sorted(filter(None, set(map(station_of, tasks)))):
                cell = nearest_station(world, block, _STATIONS_WITHIN)
                if cell and not skills.has(block) and world.furnaces.get(cell, Furnace()).is_empty:
                    return f"take back {NAMES[block]}", skills.mine_at(cell)
            if isinstance(task, Mine):
                return f"mine {name_of(task.items)}", skills.mine(task.blocks)
            # A hunt may last through the night, and only the well fed heal.
            is_weak = world.player.health < FULL_HEALTH and world.game.food < _HEALING
            meal = self._eat(skills) if is_weak else None
            return meal or (f"hunt for {name_of(task.items)}", skills.hunt(task.kinds))
        return self._make(world, skills, task)

    def _make(self, world: World, skills: Skills, task: Craft | Smelt) -> tuple[str, Any]:
        name = f"{task.verb} {NAMES[task.result]}"
        if block := station_of(task):
            cell = nearest_station(world, block, _STATIONS_WITHIN)
            is_quicker_anew = skills.has(block) and not nearest_station(world, block)
            if cell is None or (is_quicker_anew and not self._is_smelting(world)):
                return f"place {NAMES[block]}", skills.place(block)
            if intent := skills.attend(cell):
                return name, intent
        return name, self._hands.make(world, task)

    def _plan(self, world: World, stock: Counter[int], count: int) -> tuple[Task, ...]:
        stations = {
            block: nearest_station(world, block, _STATIONS_WITHIN) for block in (TABLE, FURNACE)
        }
        player, furnace = world.player, self._furnace(world)
        source, fuel, output = (furnace.slots[place] for place in (INPUT, FUEL, OUTPUT))
        heat = furnace.burning + furnace.cooked + (fuel.size and fuel.size * ITEMS[fuel.item].fuel)
        depth = world.terrain.land.ground[int(player.x), int(player.z)] - player.y
        resources = Resources(
            tuple(sorted((stock + Counter(dict([source]))).items())),
            frozenset(block for block, cell in stations.items() if cell),
            output,
            heat if self._hands.works_screens else world.game.embers,
            bool(depth >= _UNDERGROUND),
        )
        tasks = plan(self._goal, count, resources)
        in_furnace = source.item in self._goal  # It counts as stock, but is not held.
        return tasks or (plan(self._goal, count + source.size, resources) if in_furnace else ())

    def _furnace(self, world: World) -> Furnace:
        cell = nearest_station(world, FURNACE, _STATIONS_WITHIN)
        return world.furnaces[cell] if cell and self._hands.works_screens else Furnace()

    def _is_smelting(self, world: World) -> bool:
        return not self._furnace(world).is_empty

    def _spare_slot(
        self, world: World, stock: Counter[int], count: int, tasks: tuple[Task, ...]
    ) -> int | None:
        """Return a slot whose stack the plan does not need, or None."""
        for place in (CARRIED, *reversed(MAIN)) if self._hands.works_screens else ():
            item, size = world.inventory.slots[place]
            is_kept = not size or item in self._goal or (ITEMS[item].tool and stock[item] == 1)
            if not is_kept and self._plan(world, stock - Counter({item: size}), count) == tasks:
                return place
        return None
