"""Chooses a codec for each part of an action, and decodes a model's labels with those codecs."""

import math
import reprlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from demoreel.schemas.codecs import ActionCodec, codec_for
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.leaves import Leaf, as_numbers, assemble
from demoreel.schemas.schemes import Scheme

if TYPE_CHECKING:
    from demoreel.schemas.spec import Spec

# For a Dict or Tuple action space, a mapping names the parts as their columns do: "arm_grip".
CodecChoice = str | ActionCodec | Mapping[str, str | ActionCodec] | None


def choose_codecs(
    parts: tuple[Leaf, ...], choice: CodecChoice, scheme: Scheme | None
) -> tuple[Any, ...]:
    names = [leaf.name for leaf in parts]
    named = choice if isinstance(choice, Mapping) else dict.fromkeys(names, choice)
    for name in named.keys() - set(names):
        raise InputError(f"The action space has no part {name!r}. {choices(name, names)}")
    chosen = ((leaf.space, named.get(leaf.name)) for leaf in parts)
    return tuple(c if isinstance(c, ActionCodec) else codec_for(s, c, scheme) for s, c in chosen)


def action_for_env(spec: "Spec", labels: Any, observation: Any) -> Any:
    """Decode one step's labels into what `env.step` takes."""
    codecs, is_nested = spec.action_codecs, any(leaf.path for leaf in spec.control_leaves)
    parts = labels if is_nested else [labels]
    if not (isinstance(parts, Sequence) and len(parts) == len(codecs)):
        names = ", ".join(leaf.column("label_actions") for leaf in spec.control_leaves)
        raise InputError(f"Give a list of these, in order: {names or 'it has no actions'}.")
    values = [_decoded(*pair, observation) for pair in zip(codecs, parts, strict=True)]
    if spec.controls_are_actions:
        return assemble(spec.action_space, values)
    kind = spec.controls_type
    return kind.from_array(values[0]) if kind and type(values[0]) is np.ndarray else values[0]


def _decoded(codec: ActionCodec | None, labels: Any, observation: Any) -> Any:
    if codec is None:
        return labels
    actions, shape = as_numbers(labels), codec.nvec.shape
    if actions is None or actions.size != math.prod(shape):
        raise InputError(
            f"One step's labels in the {codec.name} codec are whole numbers of shape {shape}, not "
            f"{reprlib.repr(labels)}. For a batch, decode each row."
        )
    return codec.env_action(actions.reshape(shape), observation)
