"""Tasks of the form "obtain so many of an item". They read events, so any backend will do."""

from collections.abc import Iterable
from dataclasses import dataclass

from demoreel.sim.minecraft.envs.backend import Event

_FAMILIES = ("log", "planks")


def is_a(item: str, name: str) -> bool:
    """Whether "minecraft:oak_log" is "oak_log", or "log"."""
    item, name = item.removeprefix("minecraft:"), name.removeprefix("minecraft:")
    return item == name or (name in _FAMILIES and item.endswith(f"_{name}"))


@dataclass(slots=True)
class Haul:
    """How many of an item have been gained since the start."""

    item: str
    now: int = 0
    most: int = 0  # So that putting one down and taking it again earns nothing.

    def follow(self, events: Iterable[Event]) -> int:
        """Returns how far the most has risen."""
        for event in events:
            if event["type"] == "inventory_delta" and is_a(event["item"], self.item):
                self.now += event["delta"]
        was, self.most = self.most, max(self.most, self.now)
        return self.most - was
