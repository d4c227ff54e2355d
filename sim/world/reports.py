"""What a backend reports of a world: its observation, events and context."""

import math
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.minecraft import INVENTORY_SLOTS
from demoreel.sim.backend import BackendObservation, BackendTransition, Event
from demoreel.sim.world.data import NAMES, RECIPES
from demoreel.sim.world.tick import sense
from demoreel.sim.world.world import World

_GAME, _INVENTORY, _CONTAINER, _DEATH = 0, 1, 2, 4  # Values of ui_mode.
_VITALS = ("health", "food", "armor", "air", "experience")


class Reporter:
    """Events are the differences from the last report."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._senses = np.empty(18, np.float32)
        self._vitals = self._sense()[0]
        self._ui_mode = self._screen_mode()
        self._count_items()

    def report(self, rgb: NDArray[np.uint8] | None, info: dict[str, Any]) -> BackendTransition:
        world = self._world
        vitals, tick, time, raining, light, sees_sky, submerged, hostiles, nearest = self._sense()
        events, world.events = world.events, []
        if vitals != self._vitals:
            events += _vital_events(self._vitals, vitals)
            self._vitals = vitals
        if world.inventory.slots != self._slots:
            events += self._item_events()
        if (ui_mode := self._screen_mode() if vitals[0] else _DEATH) != self._ui_mode:
            events.append({"type": "ui_changed", "before": self._ui_mode, "after": ui_mode})
            self._ui_mode = ui_mode
        info["backend"] = "world"
        info["privileged_context"] = {
            "day_time": time,
            "raining": raining,
            "light_level": light,
            "can_see_sky": sees_sky,
            "submerged": submerged,
            "hostile_count": hostiles,
            "nearest_hostile_distance": nearest if nearest < math.inf else None,
        }
        senses, selected = self._senses.copy(), world.inventory.selected
        seen = (
            rgb,
            senses[:8],
            senses[8:],
            self._ids,
            self._counts,
            selected,
            ui_mode,
            tick,
            world.seed,
        )
        return BackendTransition(BackendObservation(*seen), not vitals[0], False, events, info)

    def _sense(self) -> Any:
        world = self._world
        return sense(
            world.terrain.blocks, world.terrain.tops, world.entities, world.games, self._senses
        )

    def _screen_mode(self) -> int:
        screen = self._world.screen
        return _GAME if not screen else _INVENTORY if screen.kind == "inventory" else _CONTAINER

    def _count_items(self) -> None:
        inventory = self._world.inventory
        self._slots, self._totals = inventory.slots.copy(), inventory.totals()
        ids, counts = zip(*self._slots[:INVENTORY_SLOTS], strict=True)
        self._ids, self._counts = np.array(ids, np.int32), np.array(counts, np.int32)

    def _item_events(self) -> list[Event]:
        world, before = self._world, self._totals
        self._count_items()
        new = self._totals.keys() - world.seen
        unlocked = _unlocked(world.seen, new) if new else []
        world.seen |= new
        if self._totals - before:
            world.game["gained_at"] = world.game["tick"]
        return _changes(before, self._totals) + unlocked


def _vital_events(before: tuple[float, ...], after: tuple[float, ...]) -> list[Event]:
    lost = before[0] - after[0]
    events: list[Event] = [
        {"type": kind, "amount": lost} for kind in ("damage", "health_lost") if lost > 0
    ]
    for vital, was, now in zip(_VITALS, before, after, strict=True):
        if was != now:
            events.append(
                {
                    "type": "vital_delta",
                    "vital": vital,
                    "before": was,
                    "after": now,
                    "delta": now - was,
                }
            )
    return [*events, {"type": "death"}] if before[0] and not after[0] else events


def _changes(before: Counter[int], after: Counter[int]) -> list[Event]:
    events: list[Event] = []
    for item in sorted(before | after):
        name, delta = f"minecraft:{NAMES[item]}", after[item] - before[item]
        if delta:
            change = {"before": before[item], "after": after[item], "delta": delta}
            events.append({"type": "inventory_delta", "item": name, **change})
        if delta > 0:
            events.append({"type": "inventory_increased", "item": name, "count": delta})
    return events


def _unlocked(seen: set[int], new: set[int]) -> list[Event]:
    """A recipe is unlocked by first holding one of its ingredients."""
    names = (
        f"minecraft:{NAMES[result]}"
        for result, recipe in RECIPES.items()
        if (used := set().union(*recipe.ingredients)) & new and not used & seen
    )
    return [{"type": "recipe_unlocked", "recipe": name, "result_item": name} for name in names]
