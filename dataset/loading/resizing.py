"""Works out the shapes of the columns that a dataset resizes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from demoreel.dataset.frames.grids import is_grid, pictures_in
from demoreel.dataset.frames.resizing import with_sides
from demoreel.schemas.arguments import is_integer
from demoreel.schemas.columns import Column
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.spec import Spec

_LONGEST_SIDE = 16_384

Size = int | Sequence[int]
Sizes = Size | Mapping[str, Size] | None


@dataclass(frozen=True)
class Resized(Column):
    """A resized column. It is read as a frame, however small it has become."""

    is_frame = True


def resized_columns(spec: Spec, columns: list[Column], resize: Sizes) -> list[Column]:
    """One size applies to the pictures. A mapping may name any grid."""
    if resize is None:
        return columns
    grids = [column.name for column in columns if is_grid(column)]
    if isinstance(resize, Mapping):
        sizes = dict(resize)
        for name in sizes.keys() - set(grids):
            remedy = (
                choices(name, grids) if grids else "Add a picture to them, or leave resize out."
            )
            raise InputError(f"resize names {name!r}, which is no picture among the keys. {remedy}")
    else:
        sizes = dict.fromkeys(pictures_in(spec).intersection(grids), resize)
        if not sizes:
            remedy = f"Name one, as in resize={ {grids[0]: resize} }" if grids else "Add one"
            raise InputError(
                f"resize was given, but no key is known to be a picture. {remedy}, or leave it out."
            )
    return [_at_size(c, sizes[c.name]) if c.name in sizes else c for c in columns]


def _at_size(column: Column, size: Any) -> Column:
    size = (size, size) if is_integer(size) else size
    is_pair = isinstance(size, Sequence) and len(size) == 2
    if not (is_pair and all(is_integer(side) and 1 <= side <= _LONGEST_SIDE for side in size)):
        raise InputError(f"A size is (height, width), from 1 to {_LONGEST_SIDE:,}, not {size!r}.")
    shape = with_sides(column.shape, *map(int, size))
    return Resized(
        column.name, column.type, shape, column.per_observation, column.role, holds=column.holds
    )
