"""Formats stored values as short text, since JavaScript would round large integers."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.columns import Column

_FEW_NUMBERS, _MOST_NUMBERS = 16, 64
_QUIET_EVENTS = {"inventory_delta", "inventory_increased", "recipe_unlocked", "ui_changed"}
_QUIET_EVENTS |= {"vital_delta", "health_lost"}


def clipped(text: str, most: int = 2000) -> str:
    text = text if len(text) <= most else f"{text[: most - 1]}…"
    return text.encode(errors="replace").decode()  # JSON cannot hold half of a surrogate pair.


def show(value: Any, most: int = 2000) -> str:
    """Format a value on one line."""
    return clipped(_words(value), most)


def shown_name(column: Column) -> str:
    return column.name.removeprefix("obs_") if column.role == "observation" else column.name


def show_tree(value: Any) -> str:
    """Format a nested value with a line for each part."""
    return clipped(json.dumps(_tree(value), indent=1, ensure_ascii=False), 20_000)


def events_of(stored: Any) -> list[tuple[str, str]]:
    """List each event's kind and details. An env's own events may have any form."""
    events = stored if isinstance(stored, list | tuple) else [] if stored is None else [stored]
    found = []
    for event in events:
        if isinstance(event, Mapping) and "type" in event:
            rest = {key: value for key, value in event.items() if key != "type"}
            found.append((show(event["type"], 60), _details(rest)))
        elif isinstance(event, str):
            found.append((show(event, 60), ""))
        else:
            found.append(("event", show(event)))
    return found


def is_telling(kind: str) -> bool:
    """Say whether an event is worth showing, unlike the bookkeeping that comes with most others."""
    return kind not in _QUIET_EVENTS


def _details(fields: Mapping[Any, Any]) -> str:
    parts = (
        value.removeprefix("minecraft:") if isinstance(value, str) else f"{key} {_words(value)}"
        for key, value in fields.items()
    )
    return clipped(", ".join(parts), 200)


def _words(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return _numbers(value.ravel())
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {_nested(part)}" for key, part in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_nested, value))
    return f"{value:.4g}" if isinstance(value, float | np.floating) else str(value)


def _numbers(flat: NDArray[Any]) -> str:
    """Format an array. If it is long and mostly zero, list only its other values."""
    places = np.flatnonzero(flat)
    if flat.size > _FEW_NUMBERS and len(places) <= min(flat.size / 2, _MOST_NUMBERS):
        return " ".join(f"[{at}]={_words(flat[at])}" for at in places) or "all 0"
    more = f" … {flat.size:,} in all" if flat.size > _MOST_NUMBERS else ""
    return " ".join(map(_words, flat[:_MOST_NUMBERS].tolist())) + more


def _nested(value: Any) -> str:
    return f"({_words(value)})" if isinstance(value, Mapping | list | tuple) else _words(value)


def _tree(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _tree(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_tree, value))
    return value if isinstance(value, str | int | float | None) else _words(value)
