"""Computes a layer for each episode that lacks it."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from demoreel.dataset.annotation.values import as_layer
from demoreel.dataset.fetching import fetched
from demoreel.dataset.format.root import read_catalog
from demoreel.dataset.jobs import Workers
from demoreel.dataset.store import Store, open_store
from demoreel.dataset.writing.layering import LayerWriter, in_blocks, is_taken
from demoreel.dataset.writing.recovery import recover
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError
from demoreel.schemas.layers import Layer, Recipe
from demoreel.schemas.pictures import Holds


@dataclass
class Annotation:
    """The ids of the episodes that were annotated and of those that had the layer already.

    `skipped` has a line for each other episode. `version` is the last that this run made.
    """

    annotated: list[str] = field(default_factory=list)
    already_there: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    version: int | None = None


def compute_layer(
    store: Store,
    name: str,
    function: Callable[[Episode], Any],
    made_by: tuple[str, str],
    holds: Holds | None,
    again: bool | None,
    workers: Workers,
    progress: Progress,
) -> Annotation:
    """`made_by` is the function's name and its fingerprint."""
    _require_free(name, store)
    recover(store.path)  # A run that was killed may have left some.
    latest, wanted = open_store(store.path), set(store.ids)
    store = latest.select([at for at, key in enumerate(latest.ids) if key in wanted])
    newest = max((recipe.at for recipe in latest.spec.layers), default=0)  # Clocks differ.
    recipe = Recipe(name, *made_by, at=max(time.time(), newest + 0.001), holds=holds)
    result, tasks, model = Annotation(), [], None
    result.skipped += [f"{key}: it has been dropped." for key in sorted(wanted - set(store.ids))]
    spans = zip(store.facts("offset"), store.lengths.tolist(), strict=True)
    for at, (key, layers, (start, length)) in enumerate(
        zip(store.ids, store._covering_layers(), spans, strict=True)
    ):
        if (had := layers.get(name)) and _stands(had, recipe, again, (start, start + length)):
            result.already_there.append(key)
            model = had.recipe
        else:
            tasks.append(at)
    if model:
        recipe = replace(
            model, by=recipe.by, digest=recipe.digest, at=recipe.at, holds=holds or model.holds
        )
    # Only an episode with a final observation shows whether a column has a row for that too.
    lacks_last = store.facts("lacks_final_observation")
    tasks.sort(key=lacks_last.__getitem__)
    job = _Annotator(store, function, recipe, is_settled=model is not None)
    ids = store.ids
    outcomes = workers.run(
        job, tasks, lambda at: f"episode {ids[at]}", progress, target=store.path, ready=job.settle
    )
    for at, why in sorted(zip(tasks, outcomes, strict=True)):
        (result.skipped if why else result.annotated).append(why or ids[at])
    if not workers.is_alone:
        recover(store.path)  # Clears away what dead workers left.
    result.version = read_catalog(store.path).last_edited if result.annotated else None
    return result


def _stands(had: Layer, recipe: Recipe, again: bool | None, steps: tuple[int, int]) -> bool:
    """A column follows a trim, but a fact of other steps is out of date."""
    is_current = had.place is not None or had.steps == steps
    return is_current and (had.recipe.digest == recipe.digest if again is None else not again)


def _require_free(name: str, store: Store) -> None:
    if not (isinstance(name, str) and name.isidentifier() and name.isascii() and len(name) <= 100):
        raise InputError(
            f"A layer's name has up to 100 letters, digits and underscores, not {name!r}."
        )
    if is_taken(name, store.spec.bare):
        raise InputError(f"{name!r} already means something in a store. Choose another name.")


@dataclass
class _Annotator:
    store: Store
    function: Callable[[Episode], Any]
    recipe: Recipe
    is_settled: bool  # Whether the recipe has its type.

    def settle(self) -> bool:
        """Take the type from the episodes that another worker has done, if there are any."""
        for recipe in () if self.is_settled else read_catalog(self.store.path).recipes:
            if (recipe.name, recipe.at) == (self.recipe.name, self.recipe.at):
                self.recipe, self.is_settled = recipe, True
        return self.is_settled

    def run(self, tasks: Iterable[int]) -> Iterator[str | None]:
        """For each, why it was skipped, if it was."""
        self.settle()
        summary = f"{self.recipe.name} by {self.recipe.by}"
        writer = LayerWriter(self.store.path, "annotate", summary, since=self.store.version)
        try:
            for episode in fetched(self.store[at] for at in tasks):
                yield self._annotate(episode, writer)
                if writer.is_full:
                    writer.commit()
        finally:
            writer.commit()

    def close(self) -> None:
        pass

    def _annotate(self, episode: Episode, writer: LayerWriter) -> str | None:
        try:
            value = self.function(episode)
        except DamageError as error:
            return str(error)
        if value is None:
            return f"{episode.id}: the function gave None."
        layer, rows = as_layer(value, episode, self.recipe, self.is_settled)
        self.recipe, self.is_settled, column = layer.recipe, True, layer.recipe.column
        writer.add(
            episode.id, layer, in_blocks(column, rows) if column and rows is not None else ()
        )
        return None
