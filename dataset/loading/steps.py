"""A whole episode's columns as a dataset serves them: merged, discretised and weighted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.loading.layout import WEIGHT
from demoreel.dataset.loading.merging import (
    MERGES,
    Merge,
    fold,
    merge_by_scheme,
    merges_for,
    sum_type,
    usual_merge,
)
from demoreel.dataset.loading.weights import StepWeights
from demoreel.schemas.arguments import require_one_of
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.naming import Orders, orders_between
from demoreel.schemas.spaces import Text
from demoreel.schemas.spec import Spec

MergeChoice = str | Mapping[str, str] | None

_FOLDS: dict[str, Any] = {"sum": np.add, "any": np.logical_or, "all": np.logical_and}
_OF_ACTIONS = ("submitted", "controls", "actions")


@dataclass(frozen=True)
class Presence(Column):
    """Whether another column has a value."""

    whose: Column | None = None


class Steps:
    def __init__(
        self, spec: Spec, merge: MergeChoice, carry: bool, weights: StepWeights | None
    ) -> None:
        self._spec, self._carry, self._weights = spec, carry, weights
        self._merges = _chosen_merges(spec, merge)
        self._orders: dict[Spec, Orders] = {}

    def served(self, column: Column) -> Column:
        """Return a column with a type that is wide enough for its merged values."""
        is_sum = column.role in ("submitted", "controls") and self._merges.get(column.part) == "sum"
        return replace(column, type=sum_type(column.dtype).name) if is_sum else column

    def named(self, episode: Episode, name: str, stride: int) -> NDArray[Any]:
        return self.column(episode, self._spec.column(name), stride)

    def column(self, episode: Episode, column: Column, stride: int) -> NDArray[Any]:
        if isinstance(column, Presence) and column.whose:
            present = self.present(episode, column.whose, stride)
            return np.ones(len(episode), bool) if present is None else present[: len(episode)]
        if column == WEIGHT and self._weights:
            labelled = self.named(episode, "label_mask", stride)
            return np.asarray(MERGES["mean"](self._weights.of(episode), stride) * labelled)
        if column.role == "info":
            return _in_shape(episode, column)
        if column.role == "submitted" and stride > 1:
            return self._merged_actions(episode, column, stride)
        if column.role in ("controls", "actions") and not self._is_as_stored(
            episode, column, stride
        ):
            return self._remade(episode, column, stride)
        values = self._stored(episode, column.name)
        return values if column.merge == "first" else fold(values, stride, _FOLDS[column.merge])

    def present(self, episode: Episode, column: Column, stride: int) -> NDArray[np.bool_] | None:
        """Return the rows at which a key has a value, or None if all rows do."""
        if column == WEIGHT or column.stream == "label":
            return self.named(episode, "label_mask", stride)
        if column.role == "submitted" or (
            column.role in _OF_ACTIONS and column.stream == "executed"
        ):
            if episode.lacks_actions:
                return np.zeros(len(episode), bool)
        elif column.role in _OF_ACTIONS:
            return fold(episode.present(self._controls_of(column).name), stride, np.logical_and)
        return episode.present(column.name) if column.name in episode.sparse_columns else None

    def _stored(self, episode: Episode, name: str) -> NDArray[Any]:
        """Read a column, with its values in the order of the first store's names."""
        order = self._orders_of(episode).get(name)
        return episode[name] if order is None else episode[name][:, order]

    def _orders_of(self, episode: Episode) -> Orders:
        if episode.spec is self._spec:
            return {}
        if episode.spec not in self._orders:
            self._orders[episode.spec] = orders_between(episode.spec, self._spec)
        return self._orders[episode.spec]

    def _controls_of(self, column: Column) -> Column:
        return self._spec.controls_of(str(column.stream))[column.part]

    def _is_as_stored(self, episode: Episode, column: Column, stride: int) -> bool:
        has_its_codec = episode.spec.action_codecs == self._spec.action_codecs
        has_its_codec &= self._controls_of(column).name not in self._orders_of(episode)
        return stride == 1 and (column.role == "controls" or (has_its_codec and not self._carry))

    def _remade(self, episode: Episode, column: Column, stride: int) -> NDArray[Any]:
        controls, codec = (
            self._stored(episode, self._controls_of(column).name),
            self._spec.action_codecs[column.part],
        )
        if (present := self.present(episode, column, stride)) is None:
            present = np.ones(len(controls), bool)
        controls = self._merge_of(column.part)(controls, stride) if stride > 1 else controls
        result = self.served(column).absent(len(controls))
        if column.role == "controls" or codec is None:
            result[present] = controls[present]
        elif not self._carry:
            result[present] = codec.encode(controls[present])
        else:  # Windows that start a stride apart follow on from each other.
            for phase in range(min(stride, len(controls))):
                rows = np.flatnonzero(present[phase::stride]) * stride + phase
                breaks = np.flatnonzero(np.diff(rows) > stride) + 1
                result[rows] = codec.encode(codec.carry(controls[rows], breaks))
        if column.role == "actions" and (kept := self._spec.kept_codec) and episode.spec.kept_codec:
            # Controls cannot tell a command, so the first within the stride is taken as it is.
            given = episode[column.name]
            first = fold(given, stride, lambda was, now: np.where(kept.is_command(was), was, now))
            result = np.where(present & kept.is_command(first), first, result)
        return result

    def _merged_actions(self, episode: Episode, column: Column, stride: int) -> NDArray[Any]:
        actions, codec = self._stored(episode, column.name), self._spec.space_codec
        if episode.lacks_actions:
            return actions
        if self._spec.controls_are_actions:
            return self._merge_of(column.part)(actions, stride)
        # Only a space that has a codec has room for all that the steps did.
        return codec.encode(self._merge_of(0)(codec.decode(actions), stride)) if codec else actions

    def _merge_of(self, part: int) -> Merge:
        if name := self._merges.get(part):
            return MERGES[name]
        if self._spec.scheme:
            return partial(merge_by_scheme, self._spec.scheme)
        return usual_merge(self._spec.control_leaves[part].space)


def _in_shape(episode: Episode, column: Column) -> NDArray[Any]:
    numbers = episode[column.name]
    if numbers.shape[1:] != column.shape and not np.isnan(numbers).all():
        raise InputError(
            f"{column.name} has the shape {numbers.shape[1:]} in episode {episode.id}, and "
            f"{column.shape} in another. Select the episodes that have one shape."
        )
    return numbers if numbers.shape[1:] == column.shape else column.absent(len(numbers))


def _chosen_merges(spec: Spec, merge: MergeChoice) -> dict[int, str]:
    """Map each part of the action to its merge. Text is left out, as it always takes the first."""
    if merge is None:
        return {}
    if not spec.controls_are_actions:
        raise InputError(f"The {spec.controls} controls merge by their scheme. Leave merge out.")
    spaces = {leaf.name: leaf.space for leaf in spec.control_leaves}
    named = merge if isinstance(merge, Mapping) else dict.fromkeys(spaces, merge)
    for part, name in named.items():
        if part not in spaces:
            remedy = choices(part, spaces) if any(spaces) else "Give one merge for all of it."
            raise InputError(f"The action space has no part {part!r}. {remedy}")
        require_one_of("merge", name, MERGES)
        if name not in (able := merges_for(spaces[part])) and not isinstance(spaces[part], Text):
            each = f", as in merge={ {part: able[0]} }" if part else ""
            raise InputError(
                f"merge={name!r} does not suit {part or 'the action'}, which is {spaces[part]}. "
                f"Choose from {', '.join(able)}{each}."
            )
    numbered = enumerate(spaces.items())
    return {at: named[k] for at, (k, s) in numbered if k in named and not isinstance(s, Text)}
