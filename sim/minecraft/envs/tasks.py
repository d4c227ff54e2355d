"""Tasks of the form "obtain so many of an item". They read events, so any backend will do."""

from collections.abc import Iterable
from dataclasses import dataclass

from demoreel.sim.minecraft.envs.backend import Event

_FAMILIES = ("log", "planks")


def is_a(item: str, name: str) -> bool:
    """Say whether an item has a name. "minecraft:oak_log" is both "oak_log" and "log"."""
    item, name = item.removeprefix("minecraft:"), name.removeprefix("minecraft:")
    return item == name or (name in _FAMILIES and item.endswith(f"_{name}"))


@dataclass(slots=True)
class ItemTally:
    """Counts how many of an item the player has gained since the start."""

    item: str
    now: int = 0
    # The peak is rewarded, so that dropping an item and taking it again earns nothing.
    most: int = 0

    def follow(self, events: Iterable[Event]) -> int:
        """Count the events, and return how far the peak has risen."""
        for event in events:
            if event["type"] == "inventory_delta" and is_a(event["item"], self.item):
                self.now += event["delta"]
        was, self.most = self.most, max(self.most, self.now)
        return self.most - was
