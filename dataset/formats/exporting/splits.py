"""Which episodes are for training, and which are held out."""

import numpy as np

from demoreel.dataset.format.families import SIDES
from demoreel.dataset.store import Store
from demoreel.schemas.errors import InputError


def splits_of(store: Store, validation: float | None) -> dict[str, Store]:
    """Split by the episodes' tags, or by the `validation` share, which may leave a split empty."""
    if validation is None:
        sides = store._sides()
        return {s: store.select(np.flatnonzero(sides == s)) for s in SIDES if (sides == s).any()}
    if store._catalog.families.sides[store._rows].any():
        raise InputError(
            "These episodes have their splits already, as the tags train, validation or test. "
            "Leave the validation share out, or remove the tags."
        )
    return dict(zip(SIDES, store.split(validation), strict=False))
