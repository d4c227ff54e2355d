"""The settings of frame codecs, and which observations a lossy one may touch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import msgspec
import numpy as np

from demoreel.schemas.columns import Column
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.leaves import Leaf
from demoreel.schemas.pictures import SHORTEST_SIDE, channel_axis, sides
from demoreel.schemas.plugins import installed
from demoreel.schemas.spaces import Box

SOURCE = "source"  # The codec whose frames may share a chunk, in groups of any length.

_BUILT_IN = ("lossless", "lz4", "none")
# Up to 256x256 in RGB, LZ4 loads three times as fast, and a disk holds many hours either way.
_MOST_SMALL_BYTES = 3 * 256 * 256
_MOST = {"quality": 100, "group": 250}
_LONGEST_SIDE = 16_384  # x264's limit
_FEWEST_PIXELS = 256  # A smaller grid is symbols rather than a photo, and would not shrink.


@dataclass(frozen=True, kw_only=True)
class FrameCoder:
    """Offers a frame codec, as an entry point in the group `demoreel.frame_codecs`.

    `coder` is "MODULE:CLASS". The class is made from a `FrameCodec` and a frame's shape. Its
    `encode(frames)` gives the bytes of a chunk for each group of frames. Its `decode(chunk, frame,
    out)` fills `out` with one frame of a chunk, which is followed by four bytes of checksum.
    `quality` and `group` are the defaults of those settings, if the codec has them.
    """

    name: str
    coder: str
    is_exact: bool = False
    quality: int | None = None
    group: int | None = None


@cache
def frame_coders() -> dict[str, FrameCoder]:
    found = installed("demoreel.frame_codecs", FrameCoder)
    return {coder.name: coder for coder in reversed(found)}


class FrameCodec(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How a store keeps its frames. `demoreel.frame_codec` makes one."""

    name: str
    quality: int | None = None
    group: int = 1  # Frames in a chunk.
    columns: tuple[str, ...] | None = None  # Those that it applies to. The rest are exact.
    predicted: tuple[str, ...] = ()  # Of the rest, those that take that codec and not LZ4.

    def __post_init__(self) -> None:
        for setting, most in _MOST.items():
            value, unset = getattr(self, setting), {"quality": None, "group": 1}[setting]
            if setting in self._settings:
                if type(value) is not int or not 1 <= value <= most:
                    raise InputError(
                        f"{setting} is a whole number from 1 to {most}, not {value!r}."
                    )
            elif value != unset:
                raise InputError(f"The {self.name} frame codec has no {setting}. Leave it out.")

    def __str__(self) -> str:
        settings = [f"{name}={getattr(self, name)}" for name in self._settings]
        is_partial = self.columns is not None
        where = ["on", ", ".join(self.columns or ()) or "no column"] if is_partial else []
        return " ".join([self.name, *settings, *where])

    @property
    def why_missing(self) -> str | None:
        """None if the codec is installed."""
        if self.name in _BUILT_IN or self.name in frame_coders():
            return None
        return f"The frame codec {self.name!r} is not installed. Install the package that has it."

    @property
    def is_exact(self) -> bool:
        if self.name in _BUILT_IN:
            return True
        return not self.why_missing and frame_coders()[self.name].is_exact

    @property
    def has_groups(self) -> bool:
        return "group" in self._settings

    @property
    def shares_chunks(self) -> bool:
        return self.name == SOURCE

    @property
    def lossy_columns(self) -> tuple[str, ...]:
        return () if self.is_exact else self.columns or ()

    @property
    def omitted_columns(self) -> tuple[str, ...]:
        return self.columns or () if self.name == "none" else ()

    def applied_to(self, observations: Sequence[Leaf]) -> Self:
        """With its columns chosen, or checked."""
        if self.name in ("lossless", "lz4"):
            return msgspec.structs.replace(self, columns=None)
        suits, usual, takes = _EXACT if self.is_exact or self.why_missing else _LOSSY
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

    def for_new_store(self, observations: Sequence[Leaf]) -> Self:
        """With the large pictures that it does not apply to predicted, unless it is "lz4"."""
        large = (leaf.column("obs") for leaf in observations if _is_large_picture(leaf))
        own = [name for name in large if self.name != "lz4" and name not in (self.columns or ())]
        return msgspec.structs.replace(self, predicted=tuple(own))

    def is_choice(self, other: "FrameCodec") -> bool:
        """Whether a user would ask for the two in the same words."""
        return self.encodes_as(other) and self.columns == other.columns

    def encodes_as(self, other: "FrameCodec") -> bool:
        """Whether the two make the same chunks of a column that both apply to."""
        return (self.name, self.quality, self.group) == (other.name, other.quality, other.group)

    def for_column(self, name: str) -> "FrameCodec":
        if name in (self.columns or ()):
            return self
        return FrameCodec(name="predicted") if name in self.predicted else LOSSLESS

    @property
    def _settings(self) -> list[str]:
        if self.why_missing:
            return ["quality"] * (self.quality is not None) + ["group"] * (self.group != 1)
        return list(_defaults_of(self.name))


def frame_codec(
    name: str,
    *,
    quality: int | None = None,
    group: int | None = None,
    columns: Sequence[str] | None = None,
) -> FrameCodec:
    """Choose how frames are kept: "lossless", "jpeg", "video", which is H.264, or "none".

    "lossless" takes "lz4" for small frames and "predicted" for large ones, and either can be named
    for all. "source" is what an import keeps its source's video in.

    `quality` is from 1 to 100. A "video" `group` is the frames from one key frame to the next:
    longer is smaller, and slower to read at random. A lossy codec applies to `columns`, by default
    the RGB pictures that hold photos. "none" keeps only a checksum of each frame, and is for envs
    that replay, whose frames `render` can draw again.
    """
    known = [*_BUILT_IN, *sorted(frame_coders())]
    if not isinstance(name, str) or name not in known:
        raise InputError(f"There is no frame codec {name!r}. {choices(name, known)}")
    given = {"quality": quality, "group": group}
    settings: dict[str, Any] = {"name": name, **_defaults_of(name)}
    settings |= {
        k: int(v) if isinstance(v, np.integer) else v for k, v in given.items() if v is not None
    }
    if columns is not None:
        settings["columns"] = (columns,) if isinstance(columns, str) else tuple(columns)
    return FrameCodec(**settings)


def as_frame_codec(choice: "str | FrameCodec") -> FrameCodec:
    return choice if isinstance(choice, FrameCodec) else frame_codec(choice)


def is_photo(leaf: Leaf) -> bool:
    if not _can_be_lossy(leaf) or leaf.holds != "photo":
        return False
    assert isinstance(leaf.space, Box)
    shape = leaf.space.shape
    return shape[channel_axis(shape) or 0] == 3 and math.prod(sides(shape)) >= _FEWEST_PIXELS


def is_frame(leaf: Leaf) -> bool:
    return Column.of(leaf.name, leaf.space, role="observation").is_frame


def _is_large_picture(leaf: Leaf) -> bool:
    column = Column.of(leaf.name, leaf.space, role="observation")
    is_grid = len(column.shape) > 1 and min(sides(column.shape)) >= SHORTEST_SIDE
    return is_grid and column.nbytes > _MOST_SMALL_BYTES


def _defaults_of(name: str) -> dict[str, int]:
    coder = None if name in _BUILT_IN else frame_coders()[name]
    return {setting: usual for setting in _MOST if (usual := getattr(coder, setting, None))}


def _can_be_lossy(leaf: Leaf) -> bool:
    space = leaf.space
    if not isinstance(space, Box) or space.dtype != "uint8":
        return False
    axis = channel_axis(space.shape)
    if axis is None or space.shape[axis] == 4:
        return False
    height, width = sides(space.shape)
    return max(height * math.prod(space.shape[:-3]), width) <= _LONGEST_SIDE


LOSSLESS = FrameCodec(name="lossless")

# What a kind of codec can apply to, what it does by default, and the first of those in words.
_LOSSY = (
    _can_be_lossy,
    is_photo,
    f"8-bit pictures of 1 or 3 channels, up to {_LONGEST_SIDE:,} pixels a side",
)
_EXACT = is_frame, is_frame, "pictures, grids and large tensors"
