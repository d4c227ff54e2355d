"""Masks of legal actions, with a flag for each choice of a Discrete or MultiDiscrete space."""

import logging
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.leaves import as_numbers
from demoreel.schemas.spaces import Discrete, MultiDiscrete, Space

ACTION_MASK = "action_mask"  # The key in an env's info, the column, and a policy's parameter.

Mask = NDArray[np.bool_]


def choice_counts(space: Space) -> tuple[int, ...]:
    """Count the choices in each component of an action. Return () if it cannot be masked."""
    if isinstance(space, MultiDiscrete) and len(space.shape) == 1:
        return tuple(np.broadcast_to(np.array(space.nvec), space.shape).tolist())
    return (space.n,) if isinstance(space, Discrete) else ()


def mask_in(info: Any, counts: Sequence[int]) -> Mask | None:
    """Copy the mask from an info, with its components joined. Return None if no mask fits."""
    given = info.get(ACTION_MASK) if isinstance(info, Mapping) else None
    if given is None:
        return None
    # Gymnasium's `sample` takes masks in this form.
    if isinstance(given, tuple | list) and len(given) == len(counts):
        parts = [as_numbers(part) for part in given]
        if [None if part is None else part.shape for part in parts] == [(n,) for n in counts]:
            given = np.concatenate(given)
    flags = as_numbers(given)
    if counts and flags is not None and flags.shape == (sum(counts),):
        mask = flags.astype(bool)
        # This rules out logits, where 0 means legal.
        if flags.dtype == bool or (mask == flags).all():
            return mask
    _warn_of_misfit(sum(counts))
    return None


def playable(mask: Mask, counts: Sequence[int]) -> list[Mask]:
    """Split a mask by component. If a component has no legal choice, allow all its choices."""
    parts = np.split(mask, np.cumsum(counts[:-1], dtype=int))
    return [part if part.any() else ~part for part in parts]


@cache
def _warn_of_misfit(size: int) -> None:
    needed = f"{size:,} flags, each 0 or 1" if size else "a Discrete or MultiDiscrete action space"
    logging.getLogger("demoreel").warning(
        "info[%r] is not used as the legal actions, which takes %s. If a wrapper changes the "
        "actions, have it change the mask too.",
        *(ACTION_MASK, needed),
    )
