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
    "checksum",  # Stands in for an observation that is not stored.
    "legal",  # Which actions were legal.
    "submitted",  # The action that the env was given.
    "controls",  # One stream's exact controls.
    "actions",  # One stream's controls, made discrete.
    "presence",  # Whether a stream has controls.
    "outcome",  # What a step brought about.
    "note",  # Anything else that was recorded.
    "layer",  # A column that was computed after recording.
    "info",  # A number that is read from each step's info.
]

# A stream is one source of controls. Each stream has its own columns.
STREAMS = ("policy", "human", "expert", "executed")
STREAM_OF_SOURCE: dict[ControlSource, str] = {
    "agent": "policy",
    "human": "human",
    "expert": "expert",
}


@dataclass(frozen=True)
class Column:
    """Describes one column of an episode: its name, its type and the shape of a row.

    Attributes:
        name: The column's name, such as "obs_rgb".
        type: The name of a NumPy type, or "text" or "json".
        shape: The shape of one row.
        per_observation: Whether it has a row for each of an episode's T + 1 observations. Otherwise
            it has a row for each of the T steps.
        role: What it is for, such as "observation", "controls", "actions", "outcome" or "layer".
        names: The names of a row's values in C order, if they have names.
        holds: For a picture or a grid, whether it is "photo", "depth", "labels" or other "values".
    """

    name: str
    type: str
    shape: tuple[int, ...] = ()
    per_observation: bool = False
    role: Role = "note"
    stream: str | None = None  # One of STREAMS, or "label".
    part: int = 0  # The index of its leaf in the observation or the action.
    # How the rows of a stride merge into one row. Controls merge by their scheme instead.
    merge: Literal["first", "sum", "any", "all"] = "first"
    is_optional: bool = False  # A shard or a journal may lack it.
    names: tuple[str, ...] = field(default=(), compare=False)
    holds: Holds | None = field(default=None, compare=False)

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
        """Whether a row is a vector of floats, such as a robot's joints, and is not a frame."""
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
        """Make rows that hold no value: NaN, -1 or None, or zero if the type has none of those."""
        filler = {"f": np.nan, "i": -1, "O": None}.get(self.dtype.kind, 0)
        # Where an env gave no mask, it forbade nothing.
        return np.full((rows, *self.shape), self.role == "legal" or filler, self.dtype)


# These columns have a value for every observation, including the first.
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
    # It is 1 or 0, because a bool column has no value that means absent.
    Column("human_touched", "int8", is_optional=True),
)

CAPTION = Column("caption", "text")  # Made from the captions in the record.
