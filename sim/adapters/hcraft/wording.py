"""Describes a world's state and its transformations in words, for a human player."""

from collections.abc import Iterable, Iterator
from typing import Any

from demoreel.sim.adapters.hcraft.expert import goals_of

_PLACES = {"player": "", "current_zone": " here", "destination": " there"}


def state_in_words(game: Any) -> dict[str, list[str]]:
    """Describe the zone and the inventories.

    If there are several tasks, list the unfinished tasks.
    """
    world, state, goals = game.world, game.state, goals_of(game)
    words = {"Zone": [state.current_zone.name]} if world.zones else {}
    words["Inventory"] = _held(world.items, state.player_inventory)
    if world.zones and world.zones_items:
        words["In this zone"] = _held(world.zones_items, state.current_zone_inventory)
    if len(goals) > 1:
        words["To do"] = sorted(goal.name for goal in goals if not goal.terminated)
    return words


def recipe_of(transformation: Any) -> str:
    """Describe a transformation, as in "iron_ingot, flint → flint_and_steel · needs table here"."""
    used, made, least, most = (
        list(_stacks(transformation, change)) for change in ("remove", "add", "min", "max")
    )
    results = [_counted(*stack) for stack in made]
    results += [f"go to {transformation.destination.name}"] if transformation.destination else []
    taken, given = ", ".join(_counted(*stack) for stack in used), ", ".join(results)
    needs = [_counted(name, count) for name, count in least if count > dict(used).get(name, 0)]
    needs += [f"at most {count} {name}" if count else f"no {name}" for name, count in most]
    parts = (
        f"{taken} → {given or 'nothing'}".strip(),
        f"needs {', '.join(needs)}" if needs else "",
        f"at {transformation.zone.name}" if transformation.zone else "",
    )
    return " · ".join(filter(None, parts))


def _stacks(transformation: Any, change: str) -> Iterator[tuple[str, int]]:
    """Yield each item's name, with its place appended, and its quantity."""
    places = {place: transformation.get_changes(who, change, ()) for who, place in _PLACES.items()}
    for zone, stacks in transformation.get_changes("zones", change, {}).items():
        places[f" in {zone.name}"] = stacks
    return ((s.item.name + place, s.quantity) for place, stacks in places.items() for s in stacks)


def _held(items: Iterable[Any], counts: Iterable[int]) -> list[str]:
    return [_counted(item.name, count) for item, count in zip(items, counts, strict=True) if count]


def _counted(name: str, count: int) -> str:
    return name if count == 1 else f"{name} ×{count}"  # noqa: RUF001
