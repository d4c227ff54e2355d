"""The keys of an env's `info` that have a meaning here. The whole of it is stored as well."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from demoreel.schemas.plain import to_json


def observation_extras(info: Any) -> dict[str, Any]:
    tick = _get(info, "tick")
    is_tick = isinstance(tick, int | np.integer) and abs(int(tick)) < 2**63
    return {"tick": tick if is_tick else None, "info": None if info is None else to_json(info)}


def step_extras(info: Any) -> dict[str, Any]:
    found = {key: _get(info, key) for key in ("events", "reward_terms")}
    return {key: to_json(value) for key, value in found.items() if value is not None}


def success_of(info: Any) -> bool | None:
    for key in ("is_success", "success"):
        value = _get(info, key)
        if isinstance(value, int | float | np.generic | np.ndarray) and np.size(value) == 1:
            return bool(value)
    return None


def _get(info: Any, key: str) -> Any:
    return info.get(key) if isinstance(info, Mapping) else None
