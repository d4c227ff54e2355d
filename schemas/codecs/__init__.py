"""Action codecs: continuous controls to discrete actions, and back."""

from typing import Any

import gymnasium as gym
import numpy as np

from demoreel.schemas.codecs.base import ActionCodec
from demoreel.schemas.codecs.diamond import DiamondCodec
from demoreel.schemas.codecs.fine import FineCodec
from demoreel.schemas.codecs.generic import DiscreteCodec, LogCodec, UniformCodec
from demoreel.schemas.codecs.survival import SurvivalCodec
from demoreel.schemas.codecs.vpt import VptCodec
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.spaces import (
    Box,
    Discrete,
    LeafSpace,
    MultiBinary,
    MultiDiscrete,
    Text,
    describe_space,
)

__all__ = [
    "ActionCodec",
    "DiamondCodec",
    "DiscreteCodec",
    "FineCodec",
    "LogCodec",
    "MinecraftCodec",
    "StoredCodec",
    "SurvivalCodec",
    "UniformCodec",
    "VptCodec",
    "action_codec",
    "codec_for",
]

MinecraftCodec = FineCodec | SurvivalCodec | VptCodec | DiamondCodec
StoredCodec = MinecraftCodec | UniformCodec | LogCodec | DiscreteCodec

_CODECS: dict[str, type[StoredCodec]] = {
    "fine": FineCodec,
    "survival": SurvivalCodec,
    "vpt": VptCodec,
    "diamond": DiamondCodec,
    "uniform": UniformCodec,
    "log": LogCodec,
    "discrete": DiscreteCodec,
}
SPACES_OF = {"uniform": (Box,), "log": (Box,), "discrete": (Discrete, MultiDiscrete, MultiBinary)}
# People also write "no bound" as a huge number, and an integer Box cannot say infinity at all.
_WIDEST_BOUNDED = 20_000


def action_codec(name: str, **settings: Any) -> StoredCodec:
    """Make an action codec.

    "fine", "survival", "vpt" and "diamond" take Minecraft's 16 controls; "vpt" has the settings
    `bin_size`, `maximum`, `mu` and `scheme`. "uniform" and "log" take a Box as `space`, with `bins`
    and `reach`. "discrete" takes a Discrete, MultiDiscrete or MultiBinary as `space`.
    """
    if name not in _CODECS:
        raise InputError(f"There is no action codec {name!r}. {choices(name, _CODECS)}")
    known = _CODECS[name].__struct_fields__
    for setting in settings.keys() - set(known):
        remedy = choices(setting, known) if known else "It has none."
        raise InputError(f"The {name} codec has no setting {setting!r}. {remedy}")
    if name in SPACES_OF:
        if isinstance(settings.get("space"), gym.Space):
            settings["space"] = describe_space(settings["space"])
        if not isinstance(settings.get("space"), SPACES_OF[name]):
            kinds = " or ".join(kind.__name__ for kind in SPACES_OF[name])
            raise InputError(f"The {name} codec needs a {kinds} space, given as space=.")
    return _CODECS[name](**settings)


def codec_for(space: LeafSpace, name: str | None = None) -> StoredCodec | None:
    """Make the named codec for one part of an action, or else the default. Text needs none."""
    if name is None and isinstance(space, Text):
        return None
    if name is None and isinstance(space, Box):
        low, high = (bound.astype(np.float64) / 2 for bound in space.bounds())
        name = "log" if (high - low > _WIDEST_BOUNDED / 2).any() else "uniform"
    name = name or "discrete"
    return action_codec(name, **({"space": space} if name in SPACES_OF else {}))
