"""The settings of frame codecs, and the rules for which observations a lossy codec may store."""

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
_LONGEST_SIDE = 16_384  # This is x264's limit.
_FEWEST_PIXELS = 256  # A smaller grid is symbols rather than a photo, and would not shrink.


@dataclass(frozen=True, kw_only=True)
class FrameCoder:
    """Declares a frame codec, and names the class that encodes and decodes with it.

    Register it as an entry point in the group `demoreel.frame_codecs`.

    Args:
        name: The name that users give as `frames`.
        coder: The class, as "MODULE:CLASS". demoreel makes an instance from a `FrameCodec` and a
            frame's shape. Its `encode(frames)` yields the bytes of a chunk for each group of
            frames. Its `decode(chunk, frame, out)` decodes one frame into `out`, from a chunk that
            ends in four bytes of checksum.
        is_exact: Whether decoding gives back exactly the frames that were encoded.
        quality: The default quality, if the codec has that setting.
        group: The default number of frames in a chunk, if the codec has that setting.

    Example:
        DEFLATE = demoreel.schemas.FrameCoder(name="deflate", coder="tiny:Deflate", is_exact=True)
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
    """How a store keeps its frames. `demoreel.frame_codec` makes a `FrameCodec`.

    Attributes:
        name: The codec's name.
        quality: The quality from 1 to 100, if the codec has that setting.
        group: The number of frames in a chunk.
        columns: The columns that the codec applies to. The other columns are stored exactly.
        predicted: The other columns that use the "predicted" codec instead of LZ4.
    """

    name: str
    quality: int | None = None
    group: int = 1
    columns: tuple[str, ...] | None = None
    predicted: tuple[str, ...] = ()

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
        """A sentence that says that the codec is not installed, or None if it is installed."""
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
        """Return a copy whose columns are chosen from these observations, or checked."""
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
        """Return a copy that stores its other large pictures as "predicted", unless it is "lz4"."""
        large = (leaf.column("obs") for leaf in observations if _is_large_picture(leaf))
        own = [name for name in large if self.name != "lz4" and name not in (self.columns or ())]
        return msgspec.structs.replace(self, predicted=tuple(own))

    def is_choice(self, other: "FrameCodec") -> bool:
        """Say whether a user would ask for the two codecs with the same arguments."""
        return self.encodes_as(other) and self.columns == other.columns

    def encodes_as(self, other: "FrameCodec") -> bool:
        """Say whether the two codecs make the same chunks from a column that both apply to."""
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
    """Make a frame codec with settings, to give as `frames` when you create a store.

    Args:
        name: "lossless", "jpeg", "video" for H.264, or "none". "lossless" uses "lz4" for small
            frames and "predicted" for large frames, and you can name either to use it for all.
            "none" keeps only a checksum of each frame, so it suits envs that replay, whose frames
            `render` can draw again. "source" is the codec in which an import keeps its source's
            video.
        quality: The quality of a lossy codec, from 1 to 100. The default is 90 for "jpeg" and 70
            for "video".
        group: For "video", the number of frames from one key frame to the next. The default is 4.
            Longer groups take less space, but are slower to read at random.
        columns: The columns that the codec applies to. For a lossy codec, the default is the RGB
            pictures that hold photos.

    Example:
        jpeg, env = demoreel.frame_codec("jpeg", quality=80), gym.make("demoreel/Wood-v0")
        demoreel.collect_episodes(env, "data/small", policy="random", max_steps=9, frames=jpeg)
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

# For each kind of codec: a test of the leaves that it can store, a test of the leaves that it
# stores by default, and the first test in words.
_LOSSY = (
    _can_be_lossy,
    is_photo,
    f"8-bit pictures of 1 or 3 channels, up to {_LONGEST_SIDE:,} pixels a side",
)
_EXACT = is_frame, is_frame, "pictures, grids and large tensors"
