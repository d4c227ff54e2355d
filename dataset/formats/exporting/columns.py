"""Which of a store's columns an export has."""

from demoreel.dataset.fetching import fetched
from demoreel.dataset.store import Store, reader_of
from demoreel.schemas.columns import CAPTION, Column
from demoreel.schemas.errors import some_of
from demoreel.schemas.places import STEPS


def filled_columns(store: Store) -> tuple[dict[str, Column], list[str]]:
    """Return the columns that have values, and a note on each layer that is left out."""
    spec, notes = (
        store.spec,
        [f"{name} was left out. {why}" for name, why in store.spec.disabled.items()],
    )
    empty = {column.name for column in spec.stored if column.role not in ("observation", "legal")}
    one_a_shard = {shard: at for at, shard in enumerate(store._values("shard"))}
    for episode in fetched(map(store.__getitem__, one_a_shard.values()), [STEPS]):
        empty &= reader_of(episode).empty_columns()
    if spec.borrows_actions:  # The store's shards have no column of actions at all.
        empty |= {c.name for c in spec.columns.values() if c.is_stored} - spec.bare.columns.keys()
    for column in spec.with_role("presence"):
        if column.is_stored and all(c.name in empty for c in spec.controls_of(str(column.stream))):
            empty.add(column.name)
    if not any(store._values("captions")):
        empty.add(CAPTION.name)
    for column in spec.with_role("layer"):
        if lacking := store._lacking(column.name):
            empty.add(column.name)
            notes.append(
                f"{column.name} was left out, since these episodes lack it: {some_of(lacking)}. "
                "Run `annotate` again, which does only those."
            )
    return {name: column for name, column in spec.columns.items() if name not in empty}, notes
