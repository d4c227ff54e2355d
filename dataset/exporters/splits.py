"""Which episodes are for training, and which are held out."""

from demoreel.dataset.store import Store
from demoreel.schemas.errors import InputError

SPLITS = ("train", "validation", "test")


def splits_of(store: Store, validation: float | None) -> dict[str, Store]:
    """By tag where any episode has one, and otherwise by share. A split may be empty."""
    tagged: dict[str, list[str]] = {split: [] for split in SPLITS}
    untagged: list[str] = []
    for episode in store:
        found = [split for split in SPLITS if split in getattr(episode, "tags", ())]
        if len(found) > 1:
            raise InputError(
                f"Episode {episode.id} is tagged both {found[0]} and {found[1]}, but can be in "
                "only one split. Remove one of the tags."
            )
        (tagged[found[0]] if found else untagged).append(episode.id)
    if validation is None:
        tagged["train"] += untagged
        return {split: store.select(ids) for split, ids in tagged.items() if ids}
    if len(untagged) < len(store):
        raise InputError(
            "These episodes have their splits already, as the tags train, validation or test. "
            "Leave the validation share out, or remove the tags."
        )
    return dict(zip(SPLITS, store.split(validation), strict=False))
