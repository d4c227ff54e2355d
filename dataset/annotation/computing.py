"""Computes layers for each episode that lacks them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from msgspec.structs import replace

from demoreel.dataset.annotation.values import as_layer
from demoreel.dataset.fetching import fetched
from demoreel.dataset.format.root import read_catalog, resolve
from demoreel.dataset.jobs import Workers
from demoreel.dataset.storage.caches import digest_of
from demoreel.dataset.store import Source, Store, as_store, open_store
from demoreel.dataset.writing.layering import LayerWriter, in_blocks, is_taken, next_time
from demoreel.dataset.writing.recovery import recover
from demoreel.schemas.arguments import Progress, checked_flag
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError
from demoreel.schemas.layers import Layer, Recipe
from demoreel.schemas.pictures import Holds


@dataclass
class Annotation:
    """What a run that adds a layer has done.

    Attributes:
        annotated: The ids of the episodes that were given the layer.
        already_there: The ids of the episodes that had the layer before the run.
        skipped: A line for each other episode, which says why it was skipped.
        version: The last version of the store that the run made, or None if it made none.
    """

    annotated: list[str] = field(default_factory=list)
    already_there: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    version: int | None = None


def writable(store: Source) -> Store:
    """Open a store to annotate. A read-only URL is refused before any work is done."""
    if isinstance(store, str):
        resolve(store)
    return as_store(store)


def caught_up(store: Store) -> Store:
    """Return the same episodes at the latest version, without any that were dropped since."""
    recover(store.path)  # A run that was killed may have left some layers.
    latest, wanted = open_store(store.path), set(store.ids)
    return latest.select([at for at, key in enumerate(latest.ids) if key in wanted])


def model_recipe(
    name: str, by: str, model: str, settings: Mapping[str, str | int], holds: Holds | None = None
) -> Recipe:
    """Make the recipe of a model's column, which has a row for each observation.

    The digest leaves out the model's name, so that moving the model does not make the layer stale.
    """
    stored = (*settings.items(), ("model", model))
    return Recipe(
        name, by, digest_of(settings), 0, per_observation=True, holds=holds, settings=stored
    )


def require_own(store: Store, recipes: Sequence[Recipe], again: bool | None) -> None:
    """Refuse to write over a layer that has the same name but was made by something else."""
    makers = {recipe.name: recipe.by for recipe in recipes}
    for had in () if again else store.spec.layers:
        if had.by != makers.get(had.name, had.by):
            raise InputError(
                f"This store already has a layer {had.name!r}, made by {had.by}. To write over it, "
                "give --replace. To keep it, first copy it to another name with `annotate`."
            )


def compute_layer(
    store: Store,
    recipe: Recipe,
    function: Callable[[Episode], Any],
    again: bool | None,
    workers: Workers,
    progress: Progress,
    bases: Mapping[str, str] | None = None,
) -> Annotation:
    """Call `compute_layers` for a function that returns the value of a single layer."""
    return compute_layers(
        store, [recipe], partial(_alone, function), again, workers, progress, bases
    )


def compute_layers(
    store: Store,
    recipes: Sequence[Recipe],
    function: Callable[[Episode], Sequence[Any] | None],
    again: bool | None,
    workers: Workers,
    progress: Progress,
    bases: Mapping[str, str] | None = None,
) -> Annotation:
    """Compute and commit layers for the episodes that need them.

    `function` returns a value for each recipe. The recipes are given their times and types here.
    `again` is the user's `replace`. `bases` maps each id to the `basis` that its layers should
    have.
    """
    for recipe in recipes:
        _require_free(recipe.name, store)
    wanted, store = set(store.ids), caught_up(store)
    result, tasks, ids, model = Annotation(), [], store.ids, None
    result.skipped += [f"{key}: it has been dropped." for key in sorted(wanted - set(ids))]
    for at, had in enumerate(standing_layers(store, recipes, again, bases)):
        if had:
            result.already_there.append(ids[at])
            model = had
        else:
            tasks.append(at)
    if model:
        recipes = [_typed_as(layer.recipe, new) for layer, new in zip(model, recipes, strict=True)]
    timed = [replace(recipe, at=next_time(store.spec)) for recipe in recipes]
    # Episodes with a final observation go first, since only they show whether a column has a row
    # for each step or for each observation.
    tasks.sort(key=store.facts("lacks_final_observation").__getitem__)
    job = _Annotator(store, function, timed, bases or {}, is_settled=model is not None)
    outcomes = workers.run(
        job, tasks, lambda at: f"episode {ids[at]}", progress, target=store.path, ready=job.settle
    )
    for at, why in sorted(zip(tasks, outcomes, strict=True)):
        (result.skipped if why else result.annotated).append(why or ids[at])
    if not workers.is_alone:
        recover(store.path)  # Clears away what dead workers left.
    result.version = read_catalog(store.path).last_edited if result.annotated else None
    return result


def standing_layers(
    store: Store,
    recipes: Sequence[Recipe],
    again: bool | None,
    bases: Mapping[str, str] | None = None,
) -> Iterator[list[Layer]]:
    """Yield each episode's layers for these recipes, or [] if any must be computed again."""
    again = checked_flag("replace", again)
    facts = store.ids, store._covering_layers(), store.facts("offset"), store.lengths.tolist()
    for key, layers, start, length in zip(*facts, strict=True):
        basis, steps = (bases or {}).get(key, ""), (start, start + length)
        had = [
            layer
            for recipe in recipes
            if (layer := layers.get(recipe.name)) and _stands(layer, recipe, again, steps, basis)
        ]
        yield had if len(had) == len(recipes) else []


def _require_free(name: str, store: Store) -> None:
    if not (isinstance(name, str) and name.isidentifier() and name.isascii() and len(name) <= 100):
        raise InputError(
            f"A layer's name has up to 100 letters, digits and underscores, not {name!r}."
        )
    if is_taken(name, store.spec.bare):
        raise InputError(f"{name!r} already means something in a store. Choose another name.")


def _stands(
    had: Layer, recipe: Recipe, again: bool | None, steps: tuple[int, int], basis: str
) -> bool:
    """Say whether a layer can stay. A trim makes a fact stale, but not a column."""
    is_current = had.place is not None or had.steps == steps
    is_same = (had.recipe.digest, had.basis) == (recipe.digest, basis)
    return is_current and (is_same if again is None else not again)


def _typed_as(old: Recipe, new: Recipe) -> Recipe:
    layout = {"type": old.type, "shape": old.shape, "per_observation": old.per_observation}
    return replace(new, **layout, holds=new.holds or old.holds)


def _alone(function: Callable[[Episode], Any], episode: Episode) -> list[Any] | None:
    return None if (value := function(episode)) is None else [value]


@dataclass
class _Annotator:
    store: Store
    function: Callable[[Episode], Sequence[Any] | None]
    recipes: list[Recipe]
    bases: Mapping[str, str]
    is_settled: bool  # Whether the recipes have their types.

    def settle(self) -> bool:
        """Take the recipes' types from layers that another worker has committed, if any."""
        if not self.is_settled:
            known = {(each.name, each.at): each for each in read_catalog(self.store.path).recipes}
            typed = [known[key] for each in self.recipes if (key := (each.name, each.at)) in known]
            if len(typed) == len(self.recipes):
                self.recipes, self.is_settled = typed, True
        return self.is_settled

    def run(self, tasks: Iterable[int]) -> Iterator[str | None]:
        """Annotate each episode, and yield the reason why it was skipped, or None."""
        self.settle()
        summary = f"{', '.join(each.name for each in self.recipes)} by {self.recipes[0].by}"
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
            values = self.function(episode)
        except DamageError as error:
            return str(error)
        if values is None:
            return f"{episode.id}: the function gave None."
        pairs = zip(values, self.recipes, strict=True)
        made = [as_layer(value, episode, recipe, self.is_settled) for value, recipe in pairs]
        self.recipes, self.is_settled = [layer.recipe for layer, _ in made], True
        for layer, rows in made:
            column = layer.recipe.column
            blocks = in_blocks(column, rows) if column and rows is not None else ()
            writer.add(episode.id, replace(layer, basis=self.bases.get(episode.id, "")), blocks)
        return None
