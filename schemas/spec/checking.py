"""Checks that the parts of a spec fit together."""

import math
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from demoreel.schemas.codecs import ActionCodec, MissingCodec
from demoreel.schemas.errors import InputError
from demoreel.schemas.schemes import Scheme
from demoreel.schemas.spaces import MOST_VALUES, Box, Dict, Discrete, LeafSpace, Space, Text, Tuple
from demoreel.schemas.spec.layout import all_columns

if TYPE_CHECKING:
    from demoreel.schemas.spec import Spec

MOST_ACTION_VALUES = 2**20


def check_spec(spec: "Spec") -> None:
    if spec.frames != spec.frames.applied_to(spec.given_leaves):
        raise InputError("The frame codec does not say which columns it applies to.")
    _check_actions(spec)
    _check_codecs(spec)
    for name, count in Counter(column.name for column in all_columns(spec)).items():
        if count > 1:
            raise InputError(
                f"Two parts of the env's spaces would both be the column {name!r}, since "
                "nested keys are joined by '_'. Rename one of them with a wrapper."
            )


def _check_actions(spec: "Spec") -> None:
    space = spec.action_space
    if spec.action_names and not _names_fit(spec.action_names, space):
        raise InputError(
            f"{len(spec.action_names)} action names do not fit {space}. Give one "
            "for each choice of a Discrete space or each value of an array, or none."
        )
    sizes = [math.prod(getattr(leaf.space, "shape", ())) for leaf in spec.action_leaves]
    if spec.idle_action and [np.size(part) for part in spec.idle_action] != sizes:
        raise InputError(f"The idle action does not fit {space}.")
    if spec.has_action_mask and not 0 < sum(spec.choice_counts) <= MOST_VALUES:
        raise InputError(f"The action space {space} cannot have a mask.")
    if max(sizes, default=0) > MOST_ACTION_VALUES:  # A codec keeps several numbers for each.
        raise InputError(
            f"An action is past the limit of {MOST_ACTION_VALUES:,} values an array. "
            "Make it smaller, or split it into a Dict."
        )
    if spec.scheme and spec.controls_are_actions:
        size = len(spec.scheme.fields)
        if not (isinstance(space, Box) and space.shape == (size,) and "float" in space.dtype):
            raise InputError(
                f"The scheme {spec.scheme.name} is for a Box of {size} floats, not {space}."
            )


def _check_codecs(spec: "Spec") -> None:
    for leaf, codec in zip(spec.control_leaves, spec.action_codecs, strict=True):
        if not _suits(codec, leaf.space, spec.controls):
            what = leaf.space if spec.controls_are_actions else f"{spec.controls}'s controls"
            raise InputError(
                f"The action codec {codec!r} does not take {what}. Leave the codec out, "
                "and one that does is chosen."
            )


def _names_fit(names: tuple[str, ...], space: Space) -> bool:
    if isinstance(space, Dict | Tuple | Text):
        return False
    return len(names) == (space.n if isinstance(space, Discrete) else math.prod(space.shape))


def _suits(codec: ActionCodec | None, space: LeafSpace, controls: str) -> bool:
    if codec is None:
        return isinstance(space, Text)
    if isinstance(codec, MissingCodec):
        return True
    if codec.takes:
        return codec.takes.scheme.name == controls
    if isinstance(scheme := getattr(codec, "scheme", None), Scheme):
        return isinstance(space, Box) and space.shape == (len(scheme.fields),)
    own = getattr(codec, "space", space)
    # A Box with other bounds is how users choose the range of the bins.
    return (
        own.shape == space.shape
        if isinstance(space, Box) and isinstance(own, Box)
        else own == space
    )
