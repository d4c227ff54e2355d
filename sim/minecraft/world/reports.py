"""What a backend reports of a world: its observation, events and context."""

import math
import operator
from collections import Counter, defaultdict
from itertools import compress, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.envs.backend import BackendObservation, BackendTransition, Event
from demoreel.sim.minecraft.spaces import CONTAINER, DEATH, GAME, INVENTORY, INVENTORY_SLOTS
from demoreel.sim.minecraft.world.data import NAMES, RECIPES
from demoreel.sim.minecraft.world.inventory import EMPTY
from demoreel.sim.minecraft.world.tick import sense
from demoreel.sim.minecraft.world.world import World

_VITALS = ("health", "food", "armor", "air", "experience")
_USED = {f"minecraft:{NAMES[item]}": set().union(*r.ingredients) for item, r in RECIPES.items()}


class WorldReporter:
    """Reports a world's state, with events for what has changed since the last report."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._senses = np.empty(18, np.float32)
        self._vitals = self._sense()[0]
        self._ui_mode = self._screen_mode()
        self._slots, self._totals = [EMPTY] * len(world.inventory.slots), Counter[int]()
        self._ids = self._counts = np.zeros(INVENTORY_SLOTS, np.int32)
        self._count_items()

    def report(self, rgb: NDArray[np.uint8] | None, info: dict[str, Any]) -> BackendTransition:
        world = self._world
        vitals, tick, time, raining, light, sees_sky, submerged, hostiles, nearest = self._sense()
        self.note_items()
        events, world.events = world.events, []
        if vitals != self._vitals:
            events += _vital_events(self._vitals, vitals)
            self._vitals = vitals
        if (ui_mode := self._screen_mode() if vitals[0] else DEATH) != self._ui_mode:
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
        senses, held = self._senses.copy(), (self._ids, self._counts, world.inventory.selected)
        seen = BackendObservation(rgb, senses[:8], senses[8:], *held, ui_mode, tick, world.seed)
        return BackendTransition(seen, not vitals[0], False, events, info)

    def note_items(self) -> None:
        """Note changes to the inventory.

        Each command calls this, so events do not depend on callbacks.
        """
        if self._world.inventory.slots != self._slots:
            self._world.events += self._item_events()

    def _sense(self) -> Any:
        world = self._world
        return sense(
            world.terrain.blocks, world.terrain.tops, world.entities, world.games, self._senses
        )

    def _screen_mode(self) -> int:
        screen = self._world.screen
        return GAME if not screen else INVENTORY if screen.kind == "inventory" else CONTAINER

    def _count_items(self) -> dict[int, int]:
        """Returns the change in each item's total. Few slots change at once."""
        slots, deltas = self._world.inventory.slots, defaultdict[int, int](int)
        self._ids, self._counts = self._ids.copy(), self._counts.copy()
        for place in compress(count(), map(operator.ne, self._slots, slots)):
            was, now = self._slots[place], slots[place]
            deltas[was.item] -= was.size
            deltas[now.item] += now.size
            if place < INVENTORY_SLOTS:
                self._ids[place], self._counts[place] = now
        self._slots = slots.copy()
        for item, delta in deltas.items():
            self._totals[item] += delta
        return {item: delta for item, delta in sorted(deltas.items()) if delta}

    def _item_events(self) -> list[Event]:
        world, deltas = self._world, self._count_items()
        events = [e for item in deltas for e in _changes(item, deltas[item], self._totals[item])]
        if gained := {item for item, delta in deltas.items() if delta > 0}:
            world.game.gained_at = world.game.tick
            events += _unlocked(world.seen, gained) if gained - world.seen else []
            world.seen |= gained
        return events


def _vital_events(before: tuple[float, ...], after: tuple[float, ...]) -> list[Event]:
    lost = before[0] - after[0]
    events: list[Event] = [
        {"type": kind, "amount": lost} for kind in ("damage", "health_lost") if lost > 0
    ]
    for vital, was, now in zip(_VITALS, before, after, strict=True):
        if was != now:
            change = {"before": was, "after": now, "delta": now - was}
            events.append({"type": "vital_delta", "vital": vital, **change})
    return [*events, {"type": "death"}] if before[0] and not after[0] else events


def _changes(item: int, delta: int, total: int) -> list[Event]:
    name, change = f"minecraft:{NAMES[item]}", {"before": total - delta, "after": total}
    events: list[Event] = [{"type": "inventory_delta", "item": name, **change, "delta": delta}]
    if delta > 0:
        events.append({"type": "inventory_increased", "item": name, "count": delta})
    return events


def _unlocked(seen: set[int], gained: set[int]) -> list[Event]:
    """A recipe is unlocked by first holding one of its ingredients."""
    names = (name for name, used in _USED.items() if used & gained and not used & seen)
    return [{"type": "recipe_unlocked", "recipe": name, "result_item": name} for name in names]
