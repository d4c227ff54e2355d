"""A store's episodes and layers, with their pictures at another size."""

import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from msgspec.structs import replace
from numpy.typing import NDArray

from demoreel.dataset.format.journal import Row
from demoreel.dataset.frames.grids import pictures_in
from demoreel.dataset.frames.resizing import Resize
from demoreel.dataset.store import Store
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.schemas.columns import Column
from demoreel.schemas.errors import InputError
from demoreel.schemas.frames import LOSSLESS
from demoreel.schemas.layers import Layer
from demoreel.schemas.leaves import Leaf, with_leaves
from demoreel.schemas.spaces import Box, LeafSpace
from demoreel.schemas.spec import Spec


@dataclass(frozen=True)
class Resizing:
    resize: Resize
    pictures: dict[str, Column]  # The columns and layers whose size changes.
    spec: Spec  # Of the copy.

    @classmethod
    def of(cls, store: Store, resize: Resize) -> Self:
        spec = store.spec
        if not (found := [spec.columns[name] for name in sorted(pictures_in(spec))]):
            raise InputError(f"{store.path} has no pictures to resize. Leave the size out.")
        pictures = {c.name: c for c in found if resize.shape_of(c.shape) != c.shape}

        def space_of(leaf: Leaf) -> LeafSpace:
            space = leaf.space
            if not (leaf.column("obs") in pictures and isinstance(space, Box)):
                return space
            low, high = (min(space.low, key=float),), (max(space.high, key=float),)
            return replace(space, shape=resize.shape_of(space.shape), low=low, high=high)

        space = with_leaves(spec.observation_space, map(space_of, spec.given_leaves))
        frames = LOSSLESS if spec.frames.shares_chunks else spec.frames
        return cls(resize, pictures, replace(spec.bare, observation_space=space, frames=frames))

    def episode(self, episode: SourceEpisode) -> SourceEpisode:
        changed = {name for name, column in self.pictures.items() if column.role != "layer"}
        lossy = tuple(sorted({*episode.record.lossy_columns, *changed}))
        return dataclasses.replace(
            episode,
            spec=self.spec,
            record=replace(episode.record, lossy_columns=lossy),
            first=self._row(episode.first),
            steps=((step, self._row(seen)) for step, seen in episode.steps),
        )

    def layer(
        self, layer: Layer, blocks: Iterable[NDArray[Any]]
    ) -> tuple[Layer, Iterable[NDArray[Any]]]:
        """Resize a layer with its pictures, so that a mask still covers the same object."""
        column = layer.recipe.column
        if not (column and column == self.pictures.get(column.name)):
            return layer, blocks
        recipe = replace(layer.recipe, shape=self.resize.shape_of(column.shape))
        return replace(layer, recipe=recipe), self._resized(column, blocks)

    def _row(self, row: Row) -> Row:
        resized = dict(row)
        for name, column in self.pictures.items():
            if (frame := row.get(name)) is not None:
                ((resized[name],),) = self._resized(column, [frame[None]])
        return resized

    def _resized(self, column: Column, blocks: Iterable[NDArray[Any]]) -> Iterator[NDArray[Any]]:
        return (self.resize.applied_to(block, column.holds == "photo") for block in blocks)
