"""What an undo or a restore does to layers."""

from collections.abc import Collection, Iterator

import numpy as np

from demoreel.dataset.format.catalog import Catalog
from demoreel.schemas.commit import Commit
from demoreel.schemas.errors import StoreError
from demoreel.schemas.layers import Attachment, Layer

Layers = dict[tuple[str, str], Layer]  # By episode id and name.


def layers_as_in(
    past: Catalog, latest: Catalog, ids: Collection[str] | None
) -> Iterator[Attachment]:
    """Give episodes the layers that they had in `past`. Episodes added since keep their layers."""
    then, now, known = _layers(past, ids), _layers(latest, ids), set(past.table["id"].to_pylist())
    for key in sorted(then.keys() | now.keys()):
        if key[0] in known and then.get(key) != now.get(key):
            yield _going_back(key, then.get(key), latest)


def layers_without(commit: Commit, before: Catalog, latest: Catalog) -> Iterator[Attachment]:
    """Undo the layers of a commit, or of its whole run, except those that were replaced since."""
    if not commit.layers:
        return
    made = {(each.id, each.name): each.layer for each in commit.layers}
    ids = None if commit.since is not None else {key for key, _ in made}
    then, now = _layers(before, ids), _layers(latest, ids)
    if commit.since is not None:
        recipes = {layer.recipe for layer in made.values() if layer}
        made = {key: layer for key, layer in now.items() if layer.recipe in recipes}
    for key, layer in made.items():
        if now.get(key) == layer != then.get(key):
            yield _going_back(key, then.get(key), latest)


def _layers(catalog: Catalog, ids: Collection[str] | None) -> Layers:
    if not catalog.recipes:
        return {}
    rows = np.arange(len(catalog.table)) if ids is None else catalog.rows_of(ids)
    pairs = zip(catalog.column("id", rows).to_pylist(), catalog.layers(rows), strict=True)
    return {(key, name): layer for key, own in pairs for name, layer in own.items()}


def _going_back(key: tuple[str, str], layer: Layer | None, latest: Catalog) -> Attachment:
    if layer and layer.place and layer.place.shard in latest.removed:
        raise StoreError(
            f"gc has deleted the earlier {key[1]} of episode {key[0]}, so nothing was changed. "
            "Compute it again with `annotate`."
        )
    return Attachment(*key, layer)
