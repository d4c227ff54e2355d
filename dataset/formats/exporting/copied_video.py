"""Copies stored video packets into an mp4, with no decoding and no further loss."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, Self

import av

from demoreel.dataset.formats.exporting.mp4_file import Container
from demoreel.dataset.frames import coder_for
from demoreel.dataset.frames.packets import PYAV_RELEASE, Coding, group_in
from demoreel.dataset.store import reader_of
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.pictures import SHORTEST_SIDE, sides


class _Packet(NamedTuple):
    frame: int  # The frame's number in its episode.
    is_key: bool
    data: memoryview
    coding: Coding


@dataclass(frozen=True)
class Copy:
    """The settings for copying one camera's packets."""

    column: Column
    coding: Coding
    delay: int  # The most frames by which a packet's decoding order lags its display order.

    @classmethod
    def of(cls, episodes: Iterable[Episode], column: Column, with_final: bool) -> Self | None:
        """Plan a copy, or return None unless the packets decode to exactly the shown frames.

        Otherwise the copy would include frames of another episode, or frames that a trim has
        hidden.
        """
        if PYAV_RELEASE < 17:  # Older releases cannot copy packets unchanged.
            return None
        codings, delay = set(), 0
        for episode in episodes:
            rows = episode.observation_count if with_final else len(episode)
            frames: list[int] = []
            for packet in _packets(episode, column, rows):
                codings.add(packet.coding)
                delay = max(delay, len(frames) - packet.frame)
                frames.append(packet.frame)
            if len(codings) != 1 or sorted(frames) != list(range(rows)):
                return None
        return cls(column, codings.pop(), delay) if codings else None


class CopiedMp4(Container):
    def __init__(self, path: Path, rate: Fraction, copy: Copy) -> None:
        super().__init__(path)
        self._copy, self._tick = copy, 1 / rate
        # PyAV opens the encoder of any stream but one that it has made from a template.
        with av.open(io.BytesIO(), "w", format="mp4") as scratch:
            template = scratch.add_stream(copy.coding.codec, rate)
            self._stream: Any = self._container.add_stream_from_template(template, opaque=True)
        said, coding = self._stream.codec_context, copy.coding
        said.height, said.width = sides(copy.column.shape)
        said.extradata = coding.extradata or None
        said.color_range, said.colorspace = coding.color_range, coding.colorspace
        self._stream.time_base = self._tick

    def add(self, episode: Episode, rows: int) -> None:
        first = self.frames
        for frame, is_key, data, _ in _packets(episode, self._copy.column, rows):
            packet: Any = av.Packet(bytes(data))
            packet.stream, packet.time_base, packet.duration = self._stream, self._tick, 1
            packet.pts, packet.dts = first + frame, self.frames - self._copy.delay
            packet.is_keyframe = is_key
            self._container.mux(packet)
            self.frames += 1


def _packets(episode: Episode, column: Column, rows: int) -> Iterator[_Packet]:
    """Yield each packet that the frames need, once. Stop at a frame that is not stored as video."""
    codec, seen, start = episode.spec.frames.for_column(column.name), set(), 0
    coder = coder_for(codec, column.shape)
    if not (hasattr(coder, "group_in") and _can_be_muxed(column, codec.shares_chunks)):
        return
    for own, chunk in reader_of(episode).groups(column, rows):
        if not (group := group_in(coder, chunk)) or group.coding.turns:
            return
        last = max(at for at, number in enumerate(group.numbers) if number in own)
        for at, (number, data) in enumerate(
            zip(group.numbers[: last + 1], group.packets, strict=False)
        ):
            if (frame := start + number - own.start) not in seen:
                seen.add(frame)
                yield _Packet(frame, at == 0 or number == group.count, data, group.coding)
        start += len(own)


def _can_be_muxed(column: Column, is_from_source: bool) -> bool:
    """Say whether the packets show the true picture. Our codec pads some, and flattens stacks."""
    is_whole = all(side >= SHORTEST_SIDE and side % 2 == 0 for side in sides(column.shape))
    return column.is_image and (is_from_source or is_whole)
