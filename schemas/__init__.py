"""The types that the rest of demoreel shares, and what an env can offer beyond Gymnasium."""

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
from demoreel.schemas.controls import CONTROL_NAMES
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.spec import Spec

__all__ = [
    "CONTROL_NAMES",
    "ActionCodec",
    "Adapter",
    "AdapterWrapper",
    "Declaration",
    "Declares",
    "DescribesItself",
    "DrawsForPlayer",
    "EnvFacts",
    "FrameCodec",
    "HasExpert",
    "HashesState",
    "PlayerView",
    "Policy",
    "RunsCommands",
    "Spec",
    "TakesControls",
]
