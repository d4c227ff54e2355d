"""From a store's discrete actions to what an env executes."""

from collections.abc import Mapping, Sequence
from typing import Any

from demoreel.schemas.codecs import VptCodec
from demoreel.schemas.controls import Controls
from demoreel.schemas.leaves import assemble
from demoreel.schemas.spec import Spec


def decoded(spec: Spec, parts: Sequence[Any], observation: Any) -> Any:
    """`parts` has an action for each of the spec's codecs. Minecraft's become `Controls`."""
    codecs: tuple[Any, ...] = spec.action_codecs
    if isinstance(codecs[0], VptCodec):
        in_screen = isinstance(observation, Mapping) and bool(observation.get("ui_mode"))
        return Controls.from_array(codecs[0].decode(parts[0], in_screen))
    if spec.controls == "minecraft":
        return Controls.from_array(codecs[0].decode(parts[0]))
    values = [c.decode(part) if c else part for c, part in zip(codecs, parts, strict=True)]
    return assemble(spec.action_space, values)
