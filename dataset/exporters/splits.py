"""Which episodes are for training, and which are held out."""

from demoreel.dataset.curation.splits import SIDES
from demoreel.dataset.store import Store
from demoreel.schemas.errors import InputError


def splits_of(store: Store, validation: float | None) -> dict[str, Store]:
    """By tag where any episode has one, and otherwise by share. Only a share's may be empty."""
    tags = store._fact("tags").to_pylist()
    # With several tags, the one that holds an episode furthest from training counts.
    sides = [next((side for side in reversed(SIDES) if side in own), None) for own in tags]
    if validation is None:
        places = {s: [at for at, side in enumerate(sides) if (side or "train") == s] for s in SIDES}
        return {split: store.select(own) for split, own in places.items() if own}
    if any(sides):
        raise InputError(
            "These episodes have their splits already, as the tags train, validation or test. "
            "Leave the validation share out, or remove the tags."
        )
    return dict(zip(SIDES, store.split(validation), strict=False))
