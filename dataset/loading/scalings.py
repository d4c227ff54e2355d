"""Chooses how each key is scaled, from a dataset's `normalize` and `relative`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from demoreel.dataset.loading.layout import SampleLayout
from demoreel.dataset.loading.normalizer import Normalizer, Scaling
from demoreel.dataset.loading.statistics import Statistics
from demoreel.schemas.arguments import is_integer, require_one_of
from demoreel.schemas.columns import Column
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.pictures import any_channel_axis

Normalize = str | Mapping[str, str] | Normalizer | None
State = str | tuple[str, Sequence[int | None]]
Relative = State | Mapping[str, State] | None
QUANTILES = (0.01, 0.99)
_METHODS = ("mean", "range", "quantiles")
_USUAL_ROLES = ("observation", "controls", "submitted")
_LEAST_SPREAD = 1e-6  # Of a value's size. Less is rounding, and scaling would blow it up.


def relative_scalings(layout: SampleLayout, relative: Relative) -> dict[str, Scaling]:
    """Return the scalings that `relative` asks for. A bare name applies to `label_controls`."""
    if relative is None:
        return {}
    served = {column.name: column for column in layout.columns}
    named = relative if isinstance(relative, Mapping) else {"label_controls": relative}
    found = {}
    for key, state in named.items():
        if key not in served or not served[key].is_short_vector or served[key].per_observation:
            able = [n for n, c in served.items() if c.is_short_vector and not c.per_observation]
            remedy = choices(key, able) if able else "Add the controls to the keys."
            raise InputError(f"Only a key of float actions can be relative, not {key!r}. {remedy}")
        name, places = (state, None) if isinstance(state, str) else state
        column = layout.spec.column(name)
        if not (column.is_short_vector and column.per_observation):
            raise InputError(f"{name} is no observed vector of floats, so it cannot be the state.")
        found[key] = Scaling(relative_to=name, places=_places(served[key], column, places))
    return found


def fitted_scalings(
    layout: SampleLayout,
    normalize: str | Mapping[str, str],
    relative: Mapping[str, Scaling],
    measure: Callable[[list[str]], dict[str, Statistics]],
) -> dict[str, Scaling]:
    """Fit each key's scaling. A single method covers float observations and controls only."""
    served = {column.name: column for column in layout.columns}
    if isinstance(normalize, Mapping):
        methods = dict(normalize)
    else:
        usual = (n for n, c in served.items() if c.role in _USUAL_ROLES and not c.is_frame)
        methods = {name: normalize for name in usual if served[name].dtype.kind == "f"}
        require_one_of("normalize", normalize, _METHODS)
    able = [name for name, c in served.items() if c.is_numeric and c.role != "actions"]
    for key, method in methods.items():
        if key not in able:
            raise InputError(f"normalize cannot scale {key!r}. {choices(key, able)}")
        require_one_of(f"normalize[{key!r}]", method, _METHODS)
    found = dict(relative)
    for key, statistics in measure(list(methods)).items() if methods else ():
        shift, scale = (
            _spread_over(served[key], numbers) for numbers in _fitted(statistics, methods[key])
        )
        found[key] = msgspec.structs.replace(found.get(key, Scaling()), shift=shift, scale=scale)
    return found


def without_scaling(scalings: Mapping[str, Scaling]) -> dict[str, Scaling]:
    """Keep only the relative keys, with no shift or scale."""
    relative = {key: scaling for key, scaling in scalings.items() if scaling.relative_to}
    return {k: msgspec.structs.replace(own, shift=0.0, scale=1.0) for k, own in relative.items()}


def given_scalings(
    layout: SampleLayout, normalizer: Normalizer, relative: Mapping[str, Scaling]
) -> dict[str, Scaling]:
    """Return another dataset's scalings, for the keys that this dataset has."""
    if relative and relative != without_scaling(normalizer.scalings):
        raise InputError("A normalizer already says which keys are relative. Leave relative out.")
    found = {}
    for column in (column for column in layout.columns if column.name in normalizer.scalings):
        was = normalizer.spec.columns.get(column.name, column)
        is_renamed = was.names and column.names and was.names != column.names
        if is_renamed or not (column.is_frame or was.shape == column.shape):
            raise InputError(
                f"The normalizer is for {column.name} with {was.names or was.shape}, but here it "
                f"has {column.names or column.shape}. Give a method as normalize, to fit it anew."
            )
        found[column.name] = normalizer.scalings[column.name]
    return found


def _fitted(statistics: Statistics, method: str) -> tuple[Any, Any]:
    """Return the shift and the scale. A value that never changes is only shifted."""

    def varies(middle: Any, spread: Any) -> Any:
        return spread > _LEAST_SPREAD * np.maximum(abs(middle), 1)

    if method == "mean":
        middle, spread = statistics.mean, statistics.std
    else:
        low, high = statistics.min, statistics.max
        if method == "quantiles":  # A gripper that seldom moves has no spread between the two.
            lower, higher = (statistics.quantiles[share] for share in QUANTILES)
            low, high = np.where(varies(lower, higher - lower), (lower, higher), (low, high))
        middle, spread = (high + low) / 2, (high - low) / 2
    return np.nan_to_num(middle), np.where(varies(middle, spread), spread, 1)


def _spread_over(column: Column, numbers: Any) -> Any:
    """Shape statistics to broadcast over a column, whose channels may come first."""
    is_first = numbers.ndim == 1 and any_channel_axis(column.shape) == -3
    return (numbers[:, None, None] if is_first else numbers).tolist()


def _places(action: Column, state: Column, given: Any) -> tuple[int | None, ...]:
    """Pair action values with state values: as given, or else by name, or else in order."""
    (size,), (room,) = action.shape, state.shape
    if given is None and set(action.names) & set(state.names):
        return tuple(state.names.index(n) if n in state.names else None for n in action.names)
    places = list(range(size) if given is None else given)
    used = [at for at in places if at is not None]
    if len(places) != size or not (used and all(is_integer(at) and 0 <= at < room for at in used)):
        raise InputError(
            f"For each of the {size} values of {action.name}, give its place among the {room} of "
            f"{state.name}, or None to keep it absolute, as in relative=({state.name!r}, "
            f"{[*range(min(size, room)), *[None] * (size - room)]})."
        )
    return tuple(None if at is None else int(at) for at in places)
