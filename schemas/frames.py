"""The settings of frame codecs, and which observations a lossy one may touch."""

import math
import re
from collections.abc import Sequence
from typing import Any, Literal, Self

import msgspec
import numpy as np

from demoreel.schemas.columns import Column
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.leaves import Leaf
from demoreel.schemas.pictures import channel_axis, sides
from demoreel.schemas.spaces import Box

_DEFAULTS: dict[str, dict[str, int]] = {
    "lossless": {},
    "jpeg": {"quality": 90},
    "video": {"quality": 70, "group": 4},
    "none": {},
}
_MOST = {"quality": 100, "group": 250}
_LONGEST_SIDE = 16_384  # x264's limit
_FEWEST_PIXELS = 256  # A smaller grid is symbols rather than a photo, and would not shrink.
_MEASUREMENTS = re.compile(
    "depth|disparity|seg|label|mask|instance|semantic|class|flow|(?<![a-z])(ids?|normals?)(?![a-z])"
)
_CAMEL_HUMP = re.compile("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")  # objectIDs, IDMap


class FrameCodec(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How a store keeps its frames. `demoreel.frame_codec` makes one."""

    name: Literal["lossless", "jpeg", "video", "none"]
    quality: int | None = None
    group: int = 1  # Frames in a chunk.
    columns: tuple[str, ...] | None = None  # Those that it applies to. The rest are lossless.

    def __post_init__(self) -> None:
        for setting, most in _MOST.items():
            value = getattr(self, setting)
            if setting not in _DEFAULTS[self.name]:
                if value != {"quality": None, "group": 1}[setting]:
                    raise InputError(f"The {self.name} frame codec has no {setting}. Leave it out.")
            elif type(value) is not int or not 1 <= value <= most:
                raise InputError(f"{setting} is a whole number from 1 to {most}, not {value!r}.")

    def __str__(self) -> str:
        settings = [f"{name}={getattr(self, name)}" for name in _DEFAULTS[self.name]]
        lossy = self.name != "lossless" and self.columns is not None
        where = ["on", ", ".join(self.columns or ()) or "no column"] if lossy else []
        return " ".join([self.name, *settings, *where])

    def applied_to(self, observations: Sequence[Leaf]) -> Self:
        """With its columns chosen, or checked."""
        if self.name == "lossless":
            return msgspec.structs.replace(self, columns=None)
        suits, usual, takes = _OMITTED if self.name == "none" else _LOSSY
        able = {leaf.column("obs"): leaf for leaf in observations if suits(leaf)}
        for name in set(self.columns or ()) - able.keys():
            raise InputError(
                f"{name!r} cannot be stored as {self.name}, which takes {takes}. "
                + (choices(name, able) if able else "This env has none.")
            )
        chosen = (
            name
            for name, leaf in able.items()
            if (usual(leaf) if self.columns is None else name in self.columns)
        )
        return msgspec.structs.replace(self, columns=tuple(chosen))

    @property
    def lossy_columns(self) -> tuple[str, ...]:
        return () if self.name == "none" else self.columns or ()

    @property
    def omitted_columns(self) -> tuple[str, ...]:
        return self.columns or () if self.name == "none" else ()

    def encodes_as(self, other: "FrameCodec") -> bool:
        """Whether the two make the same chunks of a column that both apply to."""
        return (self.name, self.quality, self.group) == (other.name, other.quality, other.group)

    def for_column(self, name: str) -> "FrameCodec":
        return self if name in (self.columns or ()) else LOSSLESS


LOSSLESS = FrameCodec(name="lossless")


def frame_codec(
    name: str,
    *,
    quality: int | None = None,
    group: int | None = None,
    columns: Sequence[str] | None = None,
) -> FrameCodec:
    """Choose how frames are kept: "lossless", "jpeg", "video", which is H.264, or "none".

    `quality` is from 1 to 100. A "video" `group` is the frames from one key frame to the next:
    longer is smaller, and slower to read at random. A lossy codec applies to `columns`, by default
    the RGB pictures whose names do not suggest depth or labels. "none" keeps only a checksum of
    each frame, and is for envs that replay, whose frames `render` can draw again.
    """
    if not isinstance(name, str) or name not in _DEFAULTS:
        raise InputError(f"There is no frame codec {name!r}. {choices(name, _DEFAULTS)}")
    given = {"quality": quality, "group": group}
    settings: dict[str, Any] = {"name": name, **_DEFAULTS[name]}
    settings |= {
        k: int(v) if isinstance(v, np.integer) else v for k, v in given.items() if v is not None
    }
    if columns is not None:
        settings["columns"] = (columns,) if isinstance(columns, str) else tuple(columns)
    return FrameCodec(**settings)


def as_frame_codec(choice: "str | FrameCodec") -> FrameCodec:
    return choice if isinstance(choice, FrameCodec) else frame_codec(choice)


def holds_measurements(leaf: Leaf) -> bool:
    """Whether its values are depths or labels, which must never be blended or rounded."""
    space = leaf.space
    if not isinstance(space, Box) or _MEASUREMENTS.search(_words(leaf)):
        return True
    return np.dtype(space.dtype).kind != "f" and (space.dtype, space.high) != ("uint8", (255,))


def is_photo(leaf: Leaf) -> bool:
    if not _can_be_lossy(leaf) or holds_measurements(leaf):
        return False
    assert isinstance(leaf.space, Box)
    shape = leaf.space.shape
    return shape[channel_axis(shape) or 0] == 3 and math.prod(sides(shape)) >= _FEWEST_PIXELS


def _words(leaf: Leaf) -> str:
    return _CAMEL_HUMP.sub("_", leaf.name).lower()


def _can_be_lossy(leaf: Leaf) -> bool:
    space = leaf.space
    if not isinstance(space, Box) or space.dtype != "uint8":
        return False
    axis = channel_axis(space.shape)
    if axis is None or space.shape[axis] == 4:
        return False
    height, width = sides(space.shape)
    return max(height * math.prod(space.shape[:-3]), width) <= _LONGEST_SIDE


def is_frame(leaf: Leaf) -> bool:
    return Column.of(leaf.name, leaf.space, per_observation=True).is_frame


# What a kind of codec can apply to, what it does by default, and the first of those in words.
_LOSSY = (
    _can_be_lossy,
    is_photo,
    f"8-bit pictures of 1 or 3 channels, up to {_LONGEST_SIDE:,} pixels a side",
)
_OMITTED = is_frame, is_frame, "pictures, grids and large tensors"
