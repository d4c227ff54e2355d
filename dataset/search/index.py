"""Caches a store's embeddings in one local file, so that a query reads them at memory speed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self
from zipfile import BadZipFile

import numpy as np
from numpy.lib.format import open_memmap
from numpy.typing import NDArray

from demoreel.dataset.storage.caches import cache_folder, digest_of, filling
from demoreel.dataset.store import Store
from demoreel.dataset.writing.layering import stored_rows
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError, StoreError, choices
from demoreel.schemas.layers import Layer, Recipe

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

_BLOCK = 256  # This many rows stay in the processor's cache while they are widened to floats.


class _Member(NamedTuple):
    episode: Episode
    layer: Layer
    is_dropped: bool


@dataclass(frozen=True)
class Index:
    """A row for each embedded frame of a store. Trims, drops and tags do not change the index.

    Each vector has a length of 1, and is stored as one-byte `codes` times a scale. An absent vector
    has a scale of 0. `means`, `bounds` and `first_steps` have an item for each episode.
    """

    recipe: Recipe
    codes: NDArray[np.int8]
    scales: Floats
    leanings: Floats  # The dot product of each row with the mean of all rows.
    means: Floats  # The mean of each episode's rows.
    bounds: Indices  # Each episode's first row, followed by the total number of rows.
    first_steps: Indices  # The step of each episode's first row, in the untrimmed episode.
    numbers: dict[str, int]  # Maps each id to the episode's position in the three arrays above.

    @classmethod
    def of(cls, store: Store, key: str, progress: Progress = iter) -> Self:
        """Load the index of the whole store, even for a view. Build it if the layer has changed."""
        recipe, everything = recipe_of(store, key), store._with_dropped()
        ids, kind = everything.ids, (recipe.digest, recipe.column)
        found = enumerate(own.get(key) for own in everything._catalog.layers(everything._rows))
        layers = {at: it for at, it in found if it and (it.recipe.digest, it.recipe.column) == kind}
        every = _stride_of(recipe)
        bounds = np.cumsum([0, *(len(range(*layer.steps, every)) for layer in layers.values())])
        places = [(it.place.shard, it.place.first_row) for it in layers.values() if it.place]
        path = cache_folder("search", str(store.path), key) / digest_of((places, bounds.tolist()))
        if not (arrays := _read(path)):
            dropped = everything._fact("dropped").to_pylist()
            members = [_Member(everything[at], layer, dropped[at]) for at, layer in layers.items()]
            _build(path, members, bounds, recipe, progress)
            arrays = _read(path)
        first_steps = np.array([layer.steps[0] for layer in layers.values()], np.int64)
        numbers = {ids[at]: number for number, at in enumerate(layers)}
        return cls(recipe, bounds=bounds, first_steps=first_steps, numbers=numbers, **arrays)

    @property
    def every(self) -> int:
        """The number of steps from one row to the next."""
        return _stride_of(self.recipe)

    @property
    def mean(self) -> Floats:
        return _mean_of(self.means, self.bounds)

    def vectors(self, rows: Indices) -> Floats:
        return np.asarray(self.codes[rows] * self.scales[rows, None])

    def products(self, queries: Floats) -> Floats:
        """Return the dot product of each query with each row."""
        return _products(self.codes, self.scales, queries)

    def likeness(self, queries: Floats) -> Floats:
        """Return cosines after subtracting the store's mean, which tells no two frames apart."""
        mean = self.mean
        centred = queries - mean
        centred /= np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-3)
        found = self.products(centred)
        found -= (centred @ mean)[:, None]
        found /= np.sqrt((1 - 2 * self.leanings + mean @ mean).clip(1e-4))
        return found


def recipe_of(store: Store, key: str) -> Recipe:
    known = {recipe.name: recipe for recipe in embeddings_in(store)}
    if key not in known:
        raise InputError(
            f"{store.path} has no column of vectors called {key!r}. Make one with: demoreel "
            f"annotate STORE embedding. {choices(key, known)}".strip()
        )
    return known[key]


def embeddings_in(store: Store) -> list[Recipe]:
    """List the layers that can be searched, which are the columns of float vectors."""
    layers = store.spec.layers
    return [r for r in layers if "float" in (r.type or "") and len(r.shape) == 1 and r.shape[0] > 1]


def _stride_of(recipe: Recipe) -> int:
    every = recipe.setting("every")
    return every if isinstance(every, int) and every > 0 else 1


def _read(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(f"{path}.npz") as small:
        return {"codes": np.asarray(np.load(f"{path}.npy", mmap_mode="r")), **small}
    return {}


def _build(
    path: Path,
    members: Sequence[_Member],
    bounds: Indices,
    recipe: Recipe,
    progress: Progress,
) -> None:
    shape = int(bounds[-1]), recipe.shape[0]
    scales, means = np.zeros(shape[0], np.float32), np.zeros((len(members), shape[1]), np.float32)
    try:
        with filling(path.with_suffix(".npy")) as draft:
            # Write the file and do not map it: with a memory map, a full disk kills the process.
            with draft.open("wb") as file:
                header = {"descr": "|i1", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
                for number in progress(range(len(members))):
                    row, rows = bounds[number], bounds[number + 1] - bounds[number]
                    for vectors in _unit_vectors(members[number], _stride_of(recipe)):
                        scales[row : row + len(vectors)] = own = abs(vectors).max(axis=1) / 127
                        file.write(np.rint(vectors / own[:, None].clip(1e-12)).astype(np.int8).data)
                        means[number] += vectors.sum(axis=0) / rows
                        row += len(vectors)
            mean = _mean_of(means, bounds)[None]
            leanings = _products(open_memmap(draft, "r"), scales, mean)[0]
        with filling(path.with_suffix(".npz")) as draft:
            np.savez(draft, scales=scales, leanings=leanings, means=means)
    except OSError as error:
        raise StoreError(
            f"The search index cannot be written in {path.parent}: {error.strerror}. Make room, or "
            "set DEMOREEL_CACHE to another folder."
        ) from error
    for old in path.parent.glob("[!.]*"):
        if old.stem != path.name:
            with suppress(OSError):
                old.unlink()


def _unit_vectors(member: _Member, every: int) -> Iterator[Floats]:
    """Yield an episode's vectors, scaled to length 1. Damage is an error unless it is dropped."""
    (start, stop), done = member.layer.steps, 0
    try:
        for block in stored_rows(member.episode, member.layer, (start, stop)):
            rows = block[-done % every : stop - start - done : every].astype(np.float64)
            done += len(block)
            rows[~np.isfinite(rows).all(axis=1)] = 0
            yield (rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-30)).astype(
                np.float32
            )
    except DamageError:
        if not member.is_dropped:
            raise
        left = len(range(start + done + -done % every, stop, every))
        yield np.zeros((left, *member.layer.recipe.shape), np.float32)


def _mean_of(means: Floats, bounds: Indices) -> Floats:
    return np.asarray(np.diff(bounds) @ means / max(bounds[-1], 1), np.float32)


def _products(codes: NDArray[np.int8], scales: Floats, queries: Floats) -> Floats:
    found, across = np.empty((len(codes), len(queries)), np.float32), queries.T.astype(np.float32)
    for start in range(0, len(codes), _BLOCK):
        block = slice(start, start + _BLOCK)
        np.matmul(codes[block].astype(np.float32), across, out=found[block])
    return np.multiply(found.T, scales, order="C")
