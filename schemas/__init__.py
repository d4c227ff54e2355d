"""The types that the rest of demoreel shares, and what an env can offer beyond Gymnasium."""

from importlib import import_module

from demoreel.schemas.adapters import Adapter
from demoreel.schemas.capabilities import (
    AdapterWrapper,
    Declaration,
    Declares,
    DescribesItself,
    DrawsForPlayer,
    EnvFacts,
    HasExpert,
    HashesState,
    PlayerView,
    Policy,
    RunsCommands,
    TakesControls,
)
from demoreel.schemas.codecs import ActionCodec
from demoreel.schemas.columns import Column
from demoreel.schemas.formats import Format
from demoreel.schemas.frames import FrameCodec, FrameCoder
from demoreel.schemas.layers import Layer
from demoreel.schemas.schemes import Field, Key, Scheme
from demoreel.schemas.spec import Spec
from demoreel.schemas.stretches import Stretch

__all__ = [
    "CONTROL_NAMES",
    "ActionCodec",
    "Adapter",
    "AdapterWrapper",
    "Column",
    "Declaration",
    "Declares",
    "DescribesItself",
    "DrawsForPlayer",
    "EnvFacts",
    "Field",
    "Format",
    "FrameCodec",
    "FrameCoder",
    "HasExpert",
    "HashesState",
    "Key",
    "Layer",
    "PlayerView",
    "Policy",
    "RunsCommands",
    "Scheme",
    "Spec",
    "Stretch",
    "TakesControls",
]


def __getattr__(name: str) -> tuple[str, ...]:
    if name != "CONTROL_NAMES":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    names: tuple[str, ...] = import_module("demoreel").Controls.scheme.names
    return names
