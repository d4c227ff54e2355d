"""Action codecs turn continuous controls into discrete actions, and back.

Each codec is an entry point in the group `demoreel.action_codecs`, under the codec's name.
"""

from functools import cache
from typing import Any, NoReturn, get_args

import gymnasium as gym
import msgspec
import numpy as np

from demoreel.schemas.codecs.base import ActionCodec
from demoreel.schemas.errors import InputError, choices, describe
from demoreel.schemas.plugins import entry_points
from demoreel.schemas.schemes import Scheme
from demoreel.schemas.spaces import Box, LeafSpace, Text, describe_space

__all__ = ["ActionCodec", "MissingCodec", "action_codec", "codec_for", "codec_type", "from_stored"]

_GROUP = "demoreel.action_codecs"
# People also write "no bound" as a huge number, and an integer Box cannot say infinity at all.
_WIDEST_BOUNDED = 20_000


class MissingCodec(dict[str, Any]):
    """The stored form of a codec that is not installed. Using it raises an error that says so."""

    takes, keeps_actions = None, False

    @property
    def name(self) -> str:
        return str(self["name"])

    @property
    def why(self) -> str:
        return f"The action codec {self.name!r} is not installed. Install the package that has it."

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.name)

    def __getattr__(self, attribute: str) -> NoReturn:
        raise AttributeError(attribute) if attribute.startswith("_") else InputError(self.why)


def action_codec(name: str, **settings: Any) -> ActionCodec:
    """Make an action codec, which turns continuous controls into discrete actions.

    Give the codec as `action_codec` when you create a store. docs/actions.md describes each codec.

    Args:
        name: "fine", "survival", "vpt", "diamond", "levels", "uniform", "log", "discrete", or the
            name of a codec from another package.
        **settings: The codec's settings. "uniform" and "log" need a Box as `space`, and take `bins`
            and `reach`. "discrete" needs a Discrete, MultiDiscrete or MultiBinary as `space`.
            "levels" needs a control `scheme`.

    Example:
        codec = demoreel.action_codec("uniform", space=gym.spaces.Box(-1, 1, (2,)), bins=11)
        print(codec.encode([0.0, 1.0]))
    """
    kind = codec_type(name)
    fields = {field.name: field for field in msgspec.structs.fields(kind)}
    for setting in settings.keys() - fields.keys():
        remedy = choices(setting, fields) if fields else "It has none."
        raise InputError(f"The {name} codec has no setting {setting!r}. {remedy}")
    if isinstance(settings.get("space"), gym.Space):
        settings["space"] = describe_space(settings["space"])
    for setting in _from_the_store(kind):
        wanted = get_args(fields[setting].type) or (fields[setting].type,)
        if not isinstance(settings.get(setting), wanted):
            kinds = " or ".join(each.__name__ for each in wanted)
            raise InputError(f"The {name} codec needs a {kinds} {setting}, given as {setting}=.")
    return kind(**settings)


def codec_for(
    space: LeafSpace, name: str | None = None, scheme: Scheme | None = None
) -> ActionCodec | None:
    """Make the named codec for one part of an action, or else the default. Text needs none."""
    if name is None and isinstance(space, Text):
        return None
    if name is None and scheme and all(field.levels for field in scheme.fields):
        name = "levels"
    elif name is None and isinstance(space, Box):
        low, high = (bound.astype(np.float64) / 2 for bound in space.bounds())
        name = "log" if (high - low > _WIDEST_BOUNDED / 2).any() else "uniform"
    name, known = name or "discrete", {"space": space, "scheme": scheme}
    return action_codec(name, **{k: known[k] for k in _from_the_store(codec_type(name))})


@cache
def codec_type(name: str) -> type[ActionCodec]:
    points = entry_points(_GROUP)
    if name not in points.names:
        raise InputError(
            f"There is no action codec {name!r}. {choices(name, sorted(points.names))}"
        )
    try:
        kind: type[ActionCodec] = points[name].load()
        if not (issubclass(kind, ActionCodec) and kind.__struct_config__.tag == name):
            raise TypeError(f"it is not an ActionCodec with tag={name!r}")
    except Exception as error:
        raise InputError(
            f"The action codec {points[name].value} cannot be loaded: {describe(error)}. Mend or "
            "remove its package."
        ) from error
    return kind


def from_stored(codec: Any) -> Any:
    """Make a codec from its stored form. Given a codec, check that it is installed."""
    if isinstance(codec, ActionCodec):
        if not _is_installed(type(codec)):
            raise InputError(
                f"A store with the codec {type(codec).__name__} could not be read again. Give it "
                f"a tag of its own, and an entry point of that name in the group {_GROUP}."
            )
        return codec
    if codec is None:
        return None
    name = msgspec.convert(codec, _Named).name
    try:
        kind = codec_type(name)
    except InputError:
        return MissingCodec(codec)
    return msgspec.json.decode(msgspec.json.encode(codec), type=kind)


@cache
def _from_the_store(kind: type[ActionCodec]) -> list[str]:
    """List the settings of a codec that a store can fill in."""
    fields = msgspec.structs.fields(kind)
    return [
        field.name
        for field in fields
        if field.name == "space" or (field.name, field.type) == ("scheme", Scheme)
    ]


@cache
def _is_installed(kind: type[ActionCodec]) -> bool:
    name = str(kind.__struct_config__.tag)
    return name in entry_points(_GROUP).names and codec_type(name) is kind


class _Named(msgspec.Struct):
    name: str
