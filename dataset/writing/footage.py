"""A camera's frames in another tool's files, which a store can keep without encoding them again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.format.arrays import SHARED
from demoreel.dataset.format.journal import Row
from demoreel.dataset.frames import coder_for
from demoreel.dataset.storage.checksums import with_checksum
from demoreel.schemas.errors import InputError
from demoreel.schemas.frames import SOURCE, frame_codec
from demoreel.schemas.spec import Spec

if TYPE_CHECKING:
    from demoreel.dataset.writing.source import SourceEpisode


@dataclass(frozen=True)
class Footage:
    """Stands for an array of pictures, which is read only if its episode is new."""

    shape: tuple[int, ...]  # The number of frames, and then a frame's shape.
    frames: Callable[[], Iterator[NDArray[Any]]]
    # For each frame, what the `source` codec would keep. None if the frames must be decoded.
    chunks: Callable[[], Iterator[bytes]] | None = None
    content: bytes = b""  # Identifies this footage, for the episode's id.
    is_lossy: bool = True
    dtype: str = "uint8"

    def __len__(self) -> int:
        return self.shape[0]

    def changed(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Self:
        """Return this footage with a function applied to each frame, which forces decoding."""
        sample, frames = change(np.zeros(self.shape[1:], self.dtype)), self.frames
        layout: Any = {"shape": (len(self), *sample.shape), "dtype": sample.dtype.name}
        return replace(self, frames=lambda: map(change, frames()), chunks=None, **layout)


def joined(first: Footage, parts: Callable[[], Iterator[Footage]], count: int) -> Footage:
    """Join footage that comes in parts. `first` is the first part, already opened."""

    def alike() -> Iterator[Footage]:
        for part in parts():
            if part.shape[1:] != first.shape[1:]:
                raise InputError(
                    "a part of its video differs from the others in its length or size"
                )
            yield part

    def chunks() -> Iterator[bytes]:
        exact = coder_for(frame_codec(SOURCE), first.shape[1:])
        for part in alike():
            yield from part.chunks() if part.chunks else exact.encode(part.frames())

    return replace(
        first,
        shape=(count, *first.shape[1:]),
        frames=lambda: (frame for part in alike() for frame in part.frames()),
        chunks=chunks if first.chunks else None,
    )


def keeping_footage(episode: "SourceEpisode") -> Spec:
    """Return the spec for a new store that keeps this episode's footage without encoding it."""
    framed = {column.name for column in episode.spec.framed}
    kept = [name for name, own in episode.footage.items() if own.chunks and name in framed]
    return episode.spec.with_codecs(frames=frame_codec(SOURCE, columns=kept) if kept else None)


def with_footage(episode: "SourceEpisode", store: Spec) -> "SourceEpisode":
    """Move an episode's footage into its rows, as encoded chunks if the store keeps those."""
    columns: dict[str, Iterator[Any]] = {}
    encoded = list(episode.encoded)
    for name, own in episode.footage.items():
        if own.chunks and store.frames.for_column(name).shares_chunks:
            columns[name] = (SHARED if c == SHARED else with_checksum(c) for c in own.chunks())
            encoded.append(name)
        else:
            columns[name] = own.frames()
    rows = (dict(zip(columns, each, strict=True)) for each in zip(*columns.values(), strict=True))
    pictures: Iterator[Row] = chain(rows, repeat({}))
    first = {**episode.first, **next(pictures)}
    steps = ((step, {**seen, **next(pictures)}) for step, seen in episode.steps)
    return replace(episode, first=first, steps=steps, encoded=tuple(encoded), footage={})
