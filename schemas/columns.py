"""The columns of an episode."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.pictures import channel_axis, is_image
from demoreel.schemas.spaces import LeafSpace, Text

Mode = Literal["agent", "human", "dagger"]
ControlSource = Literal["agent", "human", "expert"]

# Whose controls are kept apart at every step.
STREAMS = ("policy", "human", "expert", "executed")
STREAM_OF_SOURCE: dict[ControlSource, str] = {
    "agent": "policy",
    "human": "human",
    "expert": "expert",
}


@dataclass(frozen=True)
class Column:
    """One value for each step, or for each observation, of which an episode has one more."""

    name: str
    type: str  # A NumPy type's name, "text" or "json".
    shape: tuple[int, ...] = ()
    per_observation: bool = False

    @classmethod
    def of(cls, name: str, space: LeafSpace, per_observation: bool = False) -> Self:
        if isinstance(space, Text):
            return cls(name, "text", (), per_observation)
        return cls(name, space.dtype, space.shape, per_observation)

    @cached_property
    def is_numeric(self) -> bool:
        return self.type not in ("text", "json")

    @cached_property
    def is_image(self) -> bool:
        """Whether it holds 8-bit pictures, with their channels first or last."""
        return is_image(self.shape, self.type)

    @cached_property
    def is_frame(self) -> bool:
        """Whether it is a picture, a grid or a large observation, which frame codecs store."""
        if not (self.per_observation and self.is_numeric):
            return False
        pictures = self.type == "uint8" and channel_axis(self.shape) is not None
        grid = len(self.shape) >= 2 and math.prod(self.shape) >= 256
        return pictures or grid or self.nbytes > 4096

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.type if self.is_numeric else object)

    @cached_property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def absent(self, rows: int) -> NDArray[Any]:
        """Rows that hold no value: NaN, -1 or None, or zero in a type that has none of them."""
        filler = {"f": np.nan, "i": -1, "O": None}.get(self.dtype.kind, 0)
        return np.full((rows, *self.shape), filler, self.dtype)


# What comes with each observation, the first included.
OBSERVATION_EXTRAS = (
    Column("tick", "int64", per_observation=True),
    Column("wall_time", "float64", per_observation=True),
    Column("state_hash", "text", per_observation=True),
    Column("info", "json", per_observation=True),
)
# What each step brought about.
STEP_RESULTS = (
    Column("control_source", "text"),
    Column("rewards", "float64"),
    Column("terminated", "bool"),
    Column("truncated", "bool"),
    Column("subgoal", "text"),
    Column("commands", "json"),
    Column("commands_after", "json"),
    Column("events", "json"),
    Column("reward_terms", "json"),
)
# What was noted beside the proposals. A shard or a journal may lack them, so they come last.
STEP_NOTES = (
    Column("help_asked", "bool"),
    Column("seen_step", "int64"),
    Column("goal", "json"),
    Column("human_touched", "int8"),  # 1 or 0. A bool could not be absent.
)
NOTED_NUMBERS = ("seen_step", "human_touched")  # They read as -1 where they are absent.
CAPTION = Column("caption", "text")  # Made from the captions in the record.
