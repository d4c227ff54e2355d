"""Turns the value that a function has returned for an episode into a layer."""

import reprlib
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError
from demoreel.schemas.layers import Layer, Recipe
from demoreel.schemas.leaves import as_numbers, is_exact
from demoreel.schemas.plain import is_whole, to_plain
from demoreel.schemas.spaces import MOST_VALUES

_MOST_FACT_BYTES = 2**12  # Facts stay small, since every reader holds all of them in memory.


def as_layer(
    value: Any, episode: Episode, recipe: Recipe, is_settled: bool
) -> tuple[Layer, NDArray[Any] | None]:
    """Return the layer, and its rows if it is a column.

    `is_settled` says that an earlier episode has fixed the recipe's type, which this value must
    fit.
    """
    steps, rows = (episode.offset, episode.offset + len(episode)), _as_rows(value)
    said = f"For episode {episode.id}, the function gave"
    if is_settled and (rows is None) != (recipe.column is None):
        kinds = ("one value", "a row for each step")[:: 1 if rows is None else -1]
        raise InputError(f"{said} {kinds[0]}, but for others {kinds[1]}. Give the same for all.")
    if rows is None:
        return Layer(recipe, steps, _as_fact(value, said)), None
    if not is_settled:
        kind = "text" if rows.dtype == object else rows.dtype.name
        per_observation = recipe.per_observation or len(rows) > len(episode)
        recipe = replace(recipe, type=kind, shape=rows.shape[1:], per_observation=per_observation)
    column = recipe.column
    assert column
    if len(rows) != episode.rows_of(column):
        wanted = f"{episode.rows_of(column):,}" if is_settled else f"{len(episode):,}, or one more"
        raise InputError(
            f"{said} {len(rows):,} rows, and a column needs {wanted}. For a fact that has several "
            "values, give a dict."
        )
    if not 0 < rows[:1].size <= MOST_VALUES or column.dtype.itemsize > 8:
        raise InputError(f"{said} rows of {rows.dtype} {rows.shape[1:]}, which cannot be stored.")
    is_alike = rows.shape[1:] == column.shape and (rows.dtype != object) == column.is_numeric
    if is_alike and rows.dtype != column.dtype:
        with np.errstate(invalid="ignore", over="ignore"):
            is_alike = is_exact(rows.astype(column.dtype), rows)
    if not is_alike:
        raise InputError(
            f"{said} rows of {rows.dtype} {rows.shape[1:]}, but for others {column.type} "
            f"{column.shape}. Have it give one type and shape, as with .astype('float32')."
        )
    return Layer(recipe, steps), rows.astype(column.dtype, copy=False)


def _as_rows(value: Any) -> NDArray[Any] | None:
    """Return the value as a column's rows, or None if it is a single value."""
    if isinstance(value, str | bytes | Mapping):
        return None
    if (numbers := as_numbers(value)) is not None:
        return numbers if numbers.ndim else None
    if not isinstance(value, list | tuple | np.ndarray):
        return None
    if not all(isinstance(text, str | None) for text in value):
        raise InputError(
            "A column is numbers of one shape, or text, and the function gave "
            f"{reprlib.repr(value)}."
        )
    return np.array([text and text.encode(errors="replace").decode() for text in value], object)


def _as_fact(value: Any, said: str) -> Any:
    number = None if isinstance(value, str | Mapping) else as_numbers(value)
    plain = to_plain(value if number is None else number.item())
    if not is_whole(plain):
        raise InputError(
            f"{said} {reprlib.repr(value)}. A fact is a number, a text or a dict of those."
        )
    if (size := len(msgspec.json.encode(plain))) > _MOST_FACT_BYTES:
        raise InputError(
            f"{said} a fact of {size:,} bytes, and the limit is {_MOST_FACT_BYTES:,}. Make it a "
            "column."
        )
    return plain
