"""Action codecs: continuous controls to discrete actions, and back."""

from typing import Any

import gymnasium as gym

from demoreel.schemas.codecs.base import ActionCodec
from demoreel.schemas.codecs.diamond import DiamondCodec
from demoreel.schemas.codecs.generic import DiscreteCodec, UniformCodec
from demoreel.schemas.codecs.survival import SurvivalCodec
from demoreel.schemas.codecs.vpt import VptCodec
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.spaces import Box, Discrete, MultiBinary, MultiDiscrete, describe_space

__all__ = [
    "ActionCodec",
    "DiamondCodec",
    "DiscreteCodec",
    "StoredCodec",
    "SurvivalCodec",
    "UniformCodec",
    "VptCodec",
    "action_codec",
]

StoredCodec = SurvivalCodec | VptCodec | DiamondCodec | UniformCodec | DiscreteCodec

_CODECS: dict[str, type[StoredCodec]] = {
    "survival": SurvivalCodec,
    "vpt": VptCodec,
    "diamond": DiamondCodec,
    "uniform": UniformCodec,
    "discrete": DiscreteCodec,
}
_SPACES = {"uniform": (Box,), "discrete": (Discrete, MultiDiscrete, MultiBinary)}


def action_codec(name: str, **settings: Any) -> StoredCodec:
    """Make an action codec.

    "survival", "vpt" and "diamond" take Minecraft's 16 controls; "vpt" has the settings `bin_size`,
    `maximum`, `mu` and `scheme`. "uniform" takes a Box as `space`, with `bins` and `reach`.
    "discrete" takes a Discrete, MultiDiscrete or MultiBinary as `space`.
    """
    if name not in _CODECS:
        raise InputError(f"There is no action codec {name!r}. {choices(name, _CODECS)}")
    known = _CODECS[name].__struct_fields__
    for setting in settings.keys() - set(known):
        remedy = choices(setting, known) if known else "It has none."
        raise InputError(f"The {name} codec has no setting {setting!r}. {remedy}")
    if name in _SPACES:
        if isinstance(settings.get("space"), gym.Space):
            settings["space"] = describe_space(settings["space"])
        if not isinstance(settings.get("space"), _SPACES[name]):
            kinds = " or ".join(kind.__name__ for kind in _SPACES[name])
            raise InputError(f"The {name} codec needs a {kinds} space, given as space=.")
    return _CODECS[name](**settings)
