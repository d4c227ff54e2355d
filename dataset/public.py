"""A store as others may see it: with no credential, no local path, and no note unless asked."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import replace
from numpy.typing import NDArray

from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.shard_reader import Cache, EpisodeReader
from demoreel.dataset.format.tables import JSON_FIELDS
from demoreel.dataset.store import Store, reader_of
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.layers import Attachment, Recipe
from demoreel.schemas.privacy import TEXT_FACTS, Scrubber

# An env or a policy can write any text in these columns. Replay needs none of that text.
FREE_JSON = ("info", "events", "reward_terms", "goal")
FREE_TEXT = ("subgoal", "obs_ref_video_path")


class PublicStore(Store):
    """A view of a store with its private text removed, and each episode tagged with its split."""

    def __init__(self, store: Store, notes: bool) -> None:
        catalog = store._with_sides()._catalog
        stored = zip(*(catalog.table[name].to_pylist() for name in TEXT_FACTS), strict=True)
        rows = list(map(cache(_scrubbed), stored))
        arrays = {n: pa.array([facts[n] for facts, _ in rows], pa.string()) for n in TEXT_FACTS}
        if not notes:
            arrays["note"] = pa.nulls(len(rows), pa.string())
        catalog = catalog.with_columns(**arrays)
        super().__init__(store.path, catalog.with_layers(_scrubbed_layers(catalog)), store._rows)
        ids = catalog.table["id"].to_pylist()
        self._secrets = {key: own for key, (_, own) in zip(ids, rows, strict=True) if own}

    def _episode(self, index: int, cache: Cache | None = None) -> Episode:
        episode = super()._episode(index, cache)
        secrets = self._secrets.get(episode.id, frozenset())
        reader = PublicReader(*fields_of(reader_of(episode)), secrets=secrets)
        return replace(episode, _rows=reader)


@dataclass(frozen=True, kw_only=True)
class PublicReader(EpisodeReader):
    # The credentials that an earlier release stored in the episode's facts.
    secrets: frozenset[str]

    def read(self, column: Column, start: int, stop: int) -> NDArray[Any]:
        values = super().read(column, start, stop)
        if column.name in FREE_JSON or column.name in FREE_TEXT:
            values[:] = self._clean(column.name, values.tolist())
        return values

    def tables(self, schema: pa.Schema) -> Iterator[pa.Table]:
        for table in super().tables(schema):
            for name in (*FREE_JSON, *FREE_TEXT):
                if name in schema.names and table[name].null_count < len(table):
                    clean = pa.array(self._clean(name, table[name].to_pylist()), pa.string())
                    table = table.set_column(schema.get_field_index(name), name, clean)
            yield table

    def _clean(self, name: str, texts: list[str | None]) -> list[str | None]:
        scrubber = Scrubber(paths=True, found=set(self.secrets))
        if name in FREE_TEXT:
            clean = cache(lambda text: scrubber.text(text, is_argument=name != "subgoal"))
        elif scrubber.suspects("\n".join(filter(None, texts))):
            clean = cache(scrubber.json)
        else:
            return texts
        return [text and clean(text) for text in texts]


def _scrubbed_layers(catalog: Catalog) -> list[Attachment]:
    """Clean the layers. A function or a model may be named by its path, and a fact is any text."""
    # Dropped episodes have recipes too.
    rows = np.arange(len(catalog.table) if catalog.recipes else 0)
    scrubber = Scrubber(paths=True)

    @cache
    def recipe_of(recipe: Recipe) -> Recipe:
        settings = tuple(
            (name, scrubber.text(value, True) if isinstance(value, str) else value)
            for name, value in recipe.settings
        )
        return replace(recipe, by=scrubber.text(recipe.by, True), settings=settings)

    return [
        Attachment(key, name, clean)
        for key, own in zip(
            catalog.column("id", rows).to_pylist(), catalog.layers(rows), strict=True
        )
        for name, layer in own.items()
        if (
            clean := replace(
                layer, recipe=recipe_of(layer.recipe), value=scrubber.value(layer.value)
            )
        )
        != layer
    ]


def fields_of(reader: EpisodeReader) -> list[Any]:
    """List a plain reader's fields, to make another kind of reader for the same episode."""
    return [getattr(reader, field.name) for field in fields(EpisodeReader)]


def _scrubbed(texts: tuple[str | None, ...]) -> tuple[dict[str, str | None], frozenset[str]]:
    """Clean an episode's `TEXT_FACTS`, as the catalog has them. Also return its credentials."""
    facts = {
        name: msgspec.json.decode(text) if text and name in JSON_FIELDS else text
        for name, text in zip(TEXT_FACTS, texts, strict=True)
    }
    clean = (scrubber := Scrubber(paths=True)).facts(facts)
    for name in clean.keys() & JSON_FIELDS:
        clean[name] = None if clean[name] is None else msgspec.json.encode(clean[name]).decode()
    return clean, frozenset(scrubber.found)
