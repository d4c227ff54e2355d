"""Reads Gymnasium's spaces from Minari's JSON."""

import json
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from demoreel.dataset.formats.importing.files.images import require_size
from demoreel.schemas.errors import InputError
from demoreel.schemas.pictures import is_image, sides
from demoreel.schemas.spaces import MOST_VALUES

_DEEPEST = 16


def space_from(given: Any, depth: int = 0) -> Space[Any]:
    if depth > _DEEPEST:
        raise InputError(f"its spaces are nested beyond the limit of {_DEEPEST} levels")
    facts: Any = json.loads(given) if isinstance(given, str) else given
    match facts:
        case {"type": "Dict", "subspaces": dict(parts)}:
            return spaces.Dict({key: space_from(part, depth + 1) for key, part in parts.items()})
        case {"type": "Tuple", "subspaces": list(parts)}:
            return spaces.Tuple(space_from(part, depth + 1) for part in parts)
        case {"type": "Box", "shape": shape, "dtype": dtype, "low": low, "high": high}:
            shape = _shape(shape, dtype)
            low, high = (np.broadcast_to(np.array(side, dtype), shape) for side in (low, high))
            return spaces.Box(low.copy(), high.copy(), shape, dtype)
        case {"type": "Discrete", "n": n}:
            return spaces.Discrete(int(n), start=int(facts.get("start", 0)))
        case {"type": "MultiDiscrete", "nvec": nvec}:
            dtype = str(facts.get("dtype", "int64"))
            return spaces.MultiDiscrete(nvec, dtype, start=facts.get("start"))
        case {"type": "MultiBinary", "n": n}:
            return spaces.MultiBinary(_shape(np.ravel(n), "int8"))
        case {"type": "Text", "max_length": most, "min_length": least, "charset": charset}:
            return spaces.Text(most, min_length=least, charset=charset)
        case {"type": kind}:
            raise InputError(f"it has a {kind} space, which a store cannot keep")
    # Minari would then make the env, which imports whatever module the dataset names.
    raise InputError("its metadata.json lacks the spaces. Open it with Minari, and save it again")


def _shape(given: Any, dtype: Any) -> tuple[int, ...]:
    shape = tuple(map(int, given))
    if is_image(shape, dtype):
        height, width = sides(shape)
        require_size("an observation", (width, height))
    if np.prod(shape, dtype=float) > MOST_VALUES:
        raise InputError(
            f"it has a space of shape {shape}, over the limit of {MOST_VALUES:,} values"
        )
    return shape
