"""The columns of an episode. Readers go by a column's role, and never parse its name."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.pictures import Holds, channel_axis, is_image
from demoreel.schemas.spaces import LeafSpace, Text

Mode = Literal["agent", "human", "dagger"]
ControlSource = Literal["agent", "human", "expert"]
Role = Literal[
    "observation",
    "checksum",  # Stands for an observation that is not stored.
    "legal",  # Which actions could be taken.
    "submitted",  # What the env was given.
    "controls",  # One stream's, exactly.
    "actions",  # The same, discretised.
    "presence",  # Whether a stream has controls.
    "outcome",  # What a step brought about.
    "note",  # Anything else that was recorded.
    "layer",  # Computed later.
    "info",  # A number in each info.
]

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
    role: Role = "note"
    stream: str | None = None  # One of STREAMS, or "label".
    part: int = 0  # Which leaf of the observation or the action it is.
    merge: Literal["first", "sum", "any", "all"] = "first"  # Controls merge by their scheme.
    is_optional: bool = False  # A shard or a journal may lack it.
    names: tuple[str, ...] = field(default=(), compare=False)  # Of its values, in C order.
    holds: Holds | None = field(default=None, compare=False)  # If it is a picture or a grid.

    def __hash__(self) -> int:
        return hash(self.name)

    @classmethod
    def of(cls, name: str, space: LeafSpace, per_observation: bool = False, **more: Any) -> Self:
        if isinstance(space, Text):
            return cls(name, "text", (), per_observation, **more)
        return cls(name, space.dtype, space.shape, per_observation, **more)

    @cached_property
    def is_numeric(self) -> bool:
        return self.type not in ("text", "json")

    @cached_property
    def is_image(self) -> bool:
        """Whether it holds 8-bit pictures, with their channels first or last."""
        return is_image(self.shape, self.type)

    @cached_property
    def is_frame(self) -> bool:
        """Whether its rows are stored one by one in Zarr, as pictures and large arrays are."""
        if self.role not in ("observation", "layer") or not self.is_numeric:
            return False
        pictures = self.type == "uint8" and channel_axis(self.shape) is not None
        grid = len(self.shape) >= 2 and math.prod(self.shape) >= 256
        return pictures or grid or self.nbytes > (256 if self.role == "layer" else 4096)

    @cached_property
    def is_short_vector(self) -> bool:
        """Whether it holds a row of floats, such as a robot's joints, that is no frame."""
        return len(self.shape) == 1 and self.dtype.kind == "f" and not self.is_frame

    @cached_property
    def is_stored(self) -> bool:
        """Whether it is in the episode's shard. Labels and captions are made as they are read."""
        return self.stream != "label" and self.role != "layer" and self.name != CAPTION.name

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.type if self.is_numeric else object)

    @cached_property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def absent(self, rows: int) -> NDArray[Any]:
        """Rows that hold no value: NaN, -1 or None, or zero in a type that has none of them."""
        filler = {"f": np.nan, "i": -1, "O": None}.get(self.dtype.kind, 0)
        # Where an env gave no mask, it forbade nothing.
        return np.full((rows, *self.shape), self.role == "legal" or filler, self.dtype)


# What comes with each observation, the first included.
OBSERVATION_EXTRAS = (
    Column("tick", "int64", per_observation=True),
    Column("wall_time", "float64", per_observation=True),
    Column("state_hash", "text", per_observation=True),
    Column("info", "json", per_observation=True),
)
# Optional columns come last in a journal's rows.
OBSERVATION_NOTES = (
    Column("timestamp", "float64", per_observation=True, is_optional=True),
    ABSENT := Column("absent", "json", per_observation=True, is_optional=True),
)

STEP_RESULTS = (
    Column("control_source", "text"),
    Column("rewards", "float64", role="outcome", merge="sum"),
    Column("terminated", "bool", role="outcome", merge="any"),
    Column("truncated", "bool", role="outcome", merge="any"),
    Column("subgoal", "text"),
    Column("commands", "json"),
    Column("commands_after", "json"),
    Column("events", "json"),
    Column("reward_terms", "json"),
)
STEP_NOTES = (
    Column("help_asked", "bool", is_optional=True),
    Column("seen_step", "int64", is_optional=True),
    Column("goal", "json", is_optional=True),
    Column("human_touched", "int8", is_optional=True),  # 1 or 0. A bool could not be absent.
)

CAPTION = Column("caption", "text")  # Made from the captions in the record.
