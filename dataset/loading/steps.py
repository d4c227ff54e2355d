"""A whole episode's columns as a dataset serves them: merged, discretised and weighted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.loading.layout import WEIGHT
from demoreel.dataset.loading.merging import (
    MERGES,
    Merge,
    fold,
    merge_minecraft,
    merges_for,
    sum_type,
    usual_merge,
)
from demoreel.dataset.loading.weights import StepWeights
from demoreel.schemas.arguments import require_one_of
from demoreel.schemas.codecs import SurvivalCodec
from demoreel.schemas.codecs.diamond import FIRST_COMMAND
from demoreel.schemas.columns import STREAMS, Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.spaces import Text
from demoreel.schemas.spec import Spec

MergeChoice = str | Mapping[str, str] | None

_FOLDS: dict[str, Any] = {
    "rewards": np.add,
    "terminated": np.logical_or,
    "truncated": np.logical_or,
    # A label for part of a stride would teach too small a turn.
    "label_mask": np.logical_and,
    "human_action_present": np.logical_and,
    "expert_action_present": np.logical_and,
}


class Steps:
    def __init__(
        self, spec: Spec, merge: MergeChoice, carry: bool, weights: StepWeights | None
    ) -> None:
        self._spec, self._carry, self._weights = spec, carry, weights
        self._merges = _chosen_merges(spec, merge)
        self._parts = {
            leaf.column(f"{stream}_{form}"): _Part(stream, form, index)
            for stream in (*STREAMS, "label")
            for form in ("controls", "actions")
            for index, leaf in enumerate(spec.control_leaves)
        }
        self._submitted = {leaf.column("actions"): n for n, leaf in enumerate(spec.action_leaves)}
        self._summed = {
            leaf.column(prefix)
            for leaf in spec.control_leaves
            for prefix in ("actions", *(f"{stream}_controls" for stream in (*STREAMS, "label")))
            if self._merges.get(leaf.name) == "sum"
        }

    def served(self, column: Column) -> Column:
        """With a type that has room for what is merged into it."""
        is_sum = column.name in self._summed
        return replace(column, type=sum_type(column.dtype).name) if is_sum else column

    def column(self, episode: Episode, name: str, stride: int) -> NDArray[Any]:
        if name == WEIGHT.name:
            assert self._weights
            labelled = self.column(episode, "label_mask", stride)
            return np.asarray(MERGES["mean"](self._weights.of(episode), stride) * labelled)
        if part := self._parts.get(name):
            as_stored = part.form == "controls" or (
                not self._carry and episode.spec.action_codecs == self._spec.action_codecs
            )
            return (
                episode[name] if as_stored and stride == 1 else self._remade(episode, part, stride)
            )
        if stride > 1 and name in self._submitted:
            return self._merged_actions(episode[name], self._submitted[name], stride)
        return fold(episode[name], stride, _FOLDS[name]) if name in _FOLDS else episode[name]

    def present(self, episode: Episode, name: str, stride: int) -> NDArray[np.bool_] | bool:
        """The steps at which a key has a value. Only labels and proposals can lack one."""
        part = self._parts.get(name)
        if name in ("label_mask", WEIGHT.name) or (part and part.stream == "label"):
            return self.column(episode, "label_mask", stride)
        if part is None:
            return True
        controls = episode[self._spec.control_leaves[part.leaf].column(f"{part.stream}_controls")]
        return fold(self._present(episode, part, controls), stride, np.logical_and)

    def _remade(self, episode: Episode, part: "_Part", stride: int) -> NDArray[Any]:
        leaf, codec = self._spec.control_leaves[part.leaf], self._spec.action_codecs[part.leaf]
        controls = episode[leaf.column(f"{part.stream}_controls")]
        present = fold(self._present(episode, part, controls), stride, np.logical_and)
        controls = self._merge_of(part.leaf)(controls, stride) if stride > 1 else controls
        column = self._spec.columns[leaf.column(f"{part.stream}_{part.form}")]
        result = self.served(column).absent(len(controls))
        if part.form == "controls" or codec is None:
            result[present] = controls[present]
        elif not self._carry:
            result[present] = codec.encode(controls[present])
        else:  # Windows that start a stride apart follow on from each other.
            for phase in range(min(stride, len(controls))):
                rows = np.flatnonzero(present[phase::stride]) * stride + phase
                breaks = np.flatnonzero(np.diff(rows) > stride) + 1
                result[rows] = codec.encode(codec.carry(controls[rows], breaks))
        if part.form == "actions" and self._spec.keeps_actions and episode.spec.keeps_actions:
            # Controls cannot tell a command, so the first within the stride is taken as it is.
            given = episode[f"{part.stream}_actions"]
            first = fold(given, stride, lambda was, now: np.where(was < FIRST_COMMAND, now, was))
            result = np.where(present & (first >= FIRST_COMMAND), first, result)
        return result

    def _present(
        self, episode: Episode, part: "_Part", controls: NDArray[Any]
    ) -> NDArray[np.bool_]:
        if controls.dtype == object:
            return np.array([text is not None for text in controls], bool)
        if controls.dtype.kind == "f":
            absent = np.isnan(controls)
        else:  # Such controls may be -1 in their own right.
            absent = (
                episode[self._spec.control_leaves[part.leaf].column(f"{part.stream}_actions")] < 0
            )
        return np.asarray(~absent.any(axis=tuple(range(1, absent.ndim))))

    def _merged_actions(self, actions: NDArray[Any], leaf: int, stride: int) -> NDArray[Any]:
        if self._spec.controls == "minecraft":
            if actions.shape[1:] != SurvivalCodec().nvec.shape:  # Only that space has room for all.
                return actions
            return SurvivalCodec().encode(merge_minecraft(SurvivalCodec().decode(actions), stride))
        return self._merge_of(leaf)(actions, stride)

    def _merge_of(self, index: int) -> Merge:
        if self._spec.controls == "minecraft":
            return merge_minecraft
        leaf = self._spec.control_leaves[index]
        name = self._merges.get(leaf.name)
        return MERGES[name] if name else usual_merge(leaf.space)


def _chosen_merges(spec: Spec, merge: MergeChoice) -> dict[str, str]:
    """By the part of the action. Text is left out: it is always the first."""
    if merge is None:
        return {}
    if spec.controls == "minecraft":
        raise InputError("merge is for other envs' actions. Minecraft's controls need none.")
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
    return {part: name for part, name in named.items() if not isinstance(spaces[part], Text)}


@dataclass(frozen=True)
class _Part:
    """Whose controls a column holds, in which form, for which leaf of the action."""

    stream: str
    form: str
    leaf: int
