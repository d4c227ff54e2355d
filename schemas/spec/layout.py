"""Works out a store's columns from its spaces and codecs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from demoreel.schemas.codecs import MissingCodec
from demoreel.schemas.columns import (
    CAPTION,
    OBSERVATION_EXTRAS,
    OBSERVATION_NOTES,
    STEP_NOTES,
    STEP_RESULTS,
    STREAMS,
    Column,
    Role,
)
from demoreel.schemas.leaves import Leaf
from demoreel.schemas.masks import ACTION_MASK
from demoreel.schemas.spaces import Discrete

if TYPE_CHECKING:
    from demoreel.schemas.spec import Spec


def observed_columns(spec: "Spec") -> tuple[Column, ...]:
    """List the columns that a writer fills for each observation, in a journal's order."""
    parts = (
        _column_of(spec, leaf, "obs", "observation", part, per_observation=True, holds=leaf.holds)
        for part, leaf in enumerate(spec.observation_leaves)
    )
    mask = Column(ACTION_MASK, "bool", (sum(spec.choice_counts),), True, "legal")
    masks = [mask] if spec.has_action_mask else []
    return (*parts, *OBSERVATION_EXTRAS, *spec.omitted.values(), *masks, *OBSERVATION_NOTES)


def stepped_columns(spec: "Spec") -> tuple[Column, ...]:
    """List the columns that a writer fills for each step, in a journal's order."""
    submitted = [
        _column_of(spec, leaf, "actions", "submitted", part)
        for part, leaf in enumerate(spec.action_leaves)
    ]
    controls = [column for stream in STREAMS for column in spec.controls_of(stream)]
    given = [c for stream in STREAMS if spec.kept_codec for c in spec.actions_of(stream)]
    return (*submitted, *controls, *given, *STEP_RESULTS, *STEP_NOTES)


def control_columns(spec: "Spec", stream: str) -> list[Column]:
    return [
        _column_of(spec, leaf, f"{stream}_controls", "controls", part, stream=stream)
        for part, leaf in enumerate(spec.control_leaves)
    ]


def action_columns(spec: "Spec", stream: str) -> list[Column]:
    found = []
    for part, leaf in enumerate(spec.control_leaves):
        if not isinstance(codec := spec.action_codecs[part], MissingCodec):
            kind, shape = ("int64", codec.nvec.shape) if codec else ("text", ())
            name = leaf.column(f"{stream}_actions")
            column = Column(name, kind, shape, False, "actions", stream, part)
            found.append(replace(column, is_optional=spec.borrows_actions))
    return found


def all_columns(spec: "Spec") -> Iterator[Column]:
    """Yield every column but the layers, including the columns that are computed on reading."""
    yield from spec.observed
    yield from spec.stepped
    for stream in ("label",) if spec.kept_codec else (*STREAMS, "label"):
        yield from spec.actions_of(stream)
    for stream in ("human", "expert"):
        yield Column(
            f"{stream}_action_present", "bool", role="presence", stream=stream, merge="all"
        )
    yield from spec.controls_of("label")
    # A stride has a label only if all its steps do. Part of a stride would teach too small a turn.
    yield Column("label_mask", "bool", role="presence", stream="label", merge="all")
    yield CAPTION


def _column_of(spec: "Spec", leaf: Leaf, prefix: str, role: Role, part: int, **more: Any) -> Column:
    if role == "controls" and spec.scheme:
        names = spec.scheme.names
    elif role == "observation" or leaf.path:
        names = spec._value_names.get(
            leaf.column("obs" if role == "observation" else "actions"), ()
        )
    else:
        names = () if isinstance(leaf.space, Discrete) else spec.action_names
    more["is_optional"] = spec.borrows_actions and role != "observation"
    return Column.of(leaf.column(prefix), leaf.space, role=role, part=part, names=names, **more)
