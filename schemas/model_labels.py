"""The labels that a model has given to an episode with no actions. They are kept as layers."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.columns import Column
from demoreel.schemas.layers import MODEL_ACTIONS, MODEL_CONFIDENCE, MODEL_CONTROLS, Recipe
from demoreel.schemas.spec import Spec

if TYPE_CHECKING:
    from demoreel.schemas.episode import Episode

LEAST_CONFIDENCE = "least_confidence"  # A setting of the recipe.


def labelling_of(episode: "Episode") -> Recipe | None:
    """Return the recipe of the episode's model labels, or None if it has no such labels."""
    if not (episode.lacks_actions and MODEL_CONTROLS in episode and MODEL_CONFIDENCE in episode):
        return None
    recipe = episode.layers[MODEL_CONTROLS].recipe
    # A user's own function may have made layers of those names, or a merge brought other actions.
    return recipe if recipe.actions and episode.spec.takes_labels_of(recipe.actions) else None


def model_labelled(episode: "Episode") -> NDArray[np.bool_]:
    """Find the shown steps at which the model was confident enough to give a label."""
    if not (recipe := episode._labelling):
        return np.zeros(len(episode), bool)
    confidence = episode[MODEL_CONFIDENCE]
    return (confidence > 0) & (confidence >= np.float32(recipe.setting(LEAST_CONFIDENCE) or 0))


def model_labels(episode: "Episode", column: Column, start: int, stop: int) -> NDArray[Any]:
    """Read what the model gave for a column of labels, whether or not it was sure."""
    spec = episode.spec
    if column.role == "actions" and _has_kept_actions(episode):
        return episode.array(MODEL_ACTIONS, start, stop)
    controls = unpacked(spec, episode.array(MODEL_CONTROLS, start, stop))[column.part]
    codec = spec.action_codecs[column.part]
    return codec.encode(controls) if codec and column.role == "actions" else controls


def packed(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Put the controls in one column. The parts of a Dict or a Tuple lie side by side."""
    if len(parts) == 1:
        return parts[0]
    return np.hstack([part.reshape(len(part), -1) for part in parts], dtype=np.float64)


def unpacked(spec: Spec, rows: NDArray[Any]) -> list[NDArray[Any]]:
    """Take rows of all the controls apart, into each part's own shape and type."""
    columns = spec.controls_of("label")
    ends = np.cumsum([math.prod(column.shape) for column in columns])
    parts = np.split(rows.reshape(len(rows), ends[-1]), ends[:-1], axis=1)
    return [
        (np.rint(part) if part.dtype.kind == "f" != column.dtype.kind else part)
        .reshape(len(rows), *column.shape)
        .astype(column.dtype)
        for column, part in zip(columns, parts, strict=True)
    ]


def as_recorded(column: Column, rows: int) -> NDArray[Any]:
    """Fill a model's layer for an episode with recorded actions: no guess, and full confidence."""
    return np.ones(rows, column.dtype) if column.name == MODEL_CONFIDENCE else column.absent(rows)


def _has_kept_actions(episode: "Episode") -> bool:
    recipe = episode._labelling
    return bool(
        recipe
        and recipe.actions
        and MODEL_ACTIONS in episode
        and episode.layers[MODEL_ACTIONS].recipe.digest == recipe.digest
        and recipe.actions.action_codecs == episode.spec.action_codecs
    )
