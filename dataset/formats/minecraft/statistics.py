"""Reads events and the inventory from the statistics in VPT's lines."""

import zlib
from collections import Counter
from typing import Any

import numpy as np

from demoreel.dataset.formats.importing.files.text import number
from demoreel.sim.minecraft.spaces import INVENTORY_SLOTS, ITEM_REGISTRY_SIZE
from demoreel.sim.minecraft.world.data import NAMES

# Maps a statistic's name, which is also the event's type, to the event's field and the name of its
# total.
_COUNTED = {
    "mine_block": ("block", "mined"),
    "craft_item": ("item", "crafted"),
    "pickup": ("item", "picked_up"),
    "kill_entity": ("entity", "killed"),
    "drop": ("item", "dropped"),
    "use_item": ("item", "used"),
}
_IDS = {name: at for at, name in enumerate(NAMES)}


class GameStatistics:
    """Collects events and inventories line by line. A line has the state before its own action."""

    def __init__(self) -> None:
        self.events: dict[int, list[dict[str, Any]]] = {}  # By step.
        self._totals: dict[str, Counter[str]] = {name: Counter() for _, name in _COUNTED.values()}
        self._item_names: dict[str, str] = {}
        self._slots = bytearray()
        self._counts: dict[str, Any] = {}
        self._held: tuple[Any, bytes] = None, bytes(8 * INVENTORY_SLOTS)
        self._lines = 0

    def add(self, line: dict[str, Any]) -> None:
        # The statistics are empty until the server has sent them.
        if isinstance(counts := line.get("stats"), dict) and counts:
            for key, count in counts.items() if self._counts else ():
                if count != self._counts.get(key):
                    self._note(
                        key, (number(count, int) or 0) - (number(self._counts.get(key), int) or 0)
                    )
            self._counts = counts
        if isinstance(held := line.get("inventory"), list) and held != self._held[0]:
            self._held = held, self._packed(held)
        self._slots += self._held[1]
        self._lines += 1

    def observed(self) -> dict[str, Any]:
        """Return the stacks in the recorder's order. It does not say which slots they are in."""
        ids, counts = (
            np.frombuffer(self._slots, np.int32).reshape(-1, 2, INVENTORY_SLOTS).swapaxes(0, 1)
        )
        return {"inventory_ids": ids, "inventory_counts": counts}

    def metadata(self) -> dict[str, Any]:
        return {name: dict(own) for name, own in self._totals.items()} | {
            "item_names": self._item_names
        }

    def _note(self, key: str, more: int) -> None:
        kind, _, what = key.replace("minecraft.", "").partition(":")
        if kind in _COUNTED and more > 0:
            field, total = _COUNTED[kind]
            self._totals[total][what] += more
            event = {"type": kind, field: what, "count": more}
            self.events.setdefault(self._lines - 1, []).append(event)

    def _packed(self, held: list[Any]) -> bytes:
        slots = np.zeros((2, INVENTORY_SLOTS), np.int32)
        stacks = [stack for stack in held if isinstance(stack, dict)][:INVENTORY_SLOTS]
        for slot, stack in enumerate(stacks):
            if count := min(max(number(stack.get("quantity"), int) or 0, 0), 64):
                slots[:, slot] = self._id_of(ascii(stack.get("type"))[1:-1]), count
        return slots.tobytes()

    def _id_of(self, name: str) -> int:
        """Return an item's id in the built-in world, or else an id that follows from its name."""
        spare = ITEM_REGISTRY_SIZE - len(NAMES)
        found = _IDS.get(name, len(NAMES) + zlib.crc32(name.encode()) % spare)
        self._item_names[str(found)] = name
        return found
