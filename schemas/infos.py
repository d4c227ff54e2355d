"""Reads the keys of an env's `info` that demoreel understands. All of `info` is stored too."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.leaves import as_numbers
from demoreel.schemas.plain import to_json

CHANGED = "changed_by_callbacks"  # Lists the fields, such as "rewards", that a callback changed.
OVERRULED = "controls_overruled"  # True if a callback changed the controls of the action.
ALSO_OBSERVED = "also_observed"  # Holds the parts of the observation that its space lacks.
_MAPPINGS = (dict, Mapping)  # Testing for dict first is far quicker.
# These are the names in Gymnasium, in Gymnasium before 1.0, and in Stable-Baselines3.
_FINAL_OBSERVATIONS = ("final_obs", "final_observation", "terminal_observation")
_STEP_KEYS = ("commands", "commands_after", "events", "reward_terms")


def observation_extras(info: Any) -> dict[str, Any]:
    tick = _get(info, "tick")
    is_tick = isinstance(tick, int | np.integer) and abs(int(tick)) < 2**63
    return {"tick": tick if is_tick else None, "info": None if info is None else to_json(info)}


def step_extras(info: Any) -> dict[str, Any]:
    found = {key: _get(info, key) for key in _STEP_KEYS}
    return {key: to_json(value) for key, value in found.items() if value is not None}


def success_of(info: Any) -> bool | None:
    info = _at_end(info)
    for key in ("is_success", "success"):
        if type(said := _get(info, key)) is bool:
            return said
        value = None if said is None else as_numbers(said)
        if value is not None and value.size == 1 and not np.isnan(value).any():
            return bool(value)
    return None


def achievements_of(info: Any) -> dict[str, bool]:
    """Say which of `info["achievements"]` have been reached. Each is a flag or a count."""
    named = _get(_at_end(info), "achievements")
    numbers = {k: as_numbers(v) for k, v in named.items()} if isinstance(named, _MAPPINGS) else {}
    return {str(k): bool(v > 0) for k, v in numbers.items() if v is not None and v.size == 1}


def before_own_reset(info: Any) -> tuple[Any, Any] | None:
    """Return the last observation and info of an env that reset itself in its last step."""
    for key in _FINAL_OBSERVATIONS:
        if (final := _get(info, key)) is not None:
            return final, _get(info, "final_info") or {k: v for k, v in info.items() if k != key}
    return None


def backend_error_of(info: Any) -> str | None:
    """Return the simulator's failure, which some envs report in a step that looks like a death."""
    said = _get(info, "backend_error")
    if isinstance(said, bool | np.bool_):
        return "The simulator failed." if said else None
    return str(said) if isinstance(said, str | BaseException) and said else None


def human_action_of(info: Any) -> Mapping[str, Any] | None:
    """Return what a human did at the game's own window, if the human was in control."""
    played = _get(info, "human_action")
    by_human = isinstance(played, Mapping) and _get(info, "control_source") == "human"
    return played if by_human else None


def numbers_at(info: Any, path: str) -> NDArray[Any] | None:
    """Return the numbers under a key, or under a path of keys that are joined by dots."""
    key, _, rest = path.partition(".")
    if (value := _get(info, path)) is not None:
        return as_numbers(value)
    return numbers_at(_get(info, key), rest) if rest else None


def without_also_observed(observation: Any, info: Any) -> Any:
    kept = _get(info, ALSO_OBSERVED)
    if not (kept and isinstance(kept, _MAPPINGS) and isinstance(observation, _MAPPINGS)):
        return observation
    return {key: part for key, part in observation.items() if key not in kept}


def changed_by_callbacks(info: Any) -> set[str]:
    listed = _get(info, CHANGED)
    return {name for name in listed if isinstance(name, str)} if isinstance(listed, list) else set()


def _at_end(info: Any) -> Any:
    """Return an episode's last info. An env that reset itself puts it under `final_info`."""
    return _get(info, "final_info") or info


def _get(info: Any, key: str) -> Any:
    return info.get(key) if isinstance(info, _MAPPINGS) else None
