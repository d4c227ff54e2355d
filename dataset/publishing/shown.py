"""An episode as it is published: the steps that it shows, and the actions that lead up to them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from demoreel.dataset.format import arrays
from demoreel.dataset.frames import coder_for
from demoreel.dataset.frames.packets import group_in
from demoreel.dataset.public import PublicReader, fields_of
from demoreel.dataset.storage.checksums import with_checksum
from demoreel.dataset.store import reader_of
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.labels import mode_without_tail

_NOTES_FOR_REPLAY = ("control_source", "commands", "commands_after", "seen_step", "human_touched")


def as_published(episode: Episode) -> Episode:
    """Return an episode of a `PublicStore` with its trimmed steps blanked or removed."""
    if not (episode.offset or episode.trimmed_end):
        return episode
    reader = reader_of(episode)
    assert isinstance(reader, PublicReader)
    ends_in_label = bool(episode.trimmed_end and episode._labelled["human"][-1:].any())
    shown = _ShownReader(
        *fields_of(reader), secrets=reader.secrets, episode=episode, ends_in_label=ends_in_label
    )
    return msgspec.structs.replace(
        episode,
        mode=mode_without_tail(episode),
        trimmed_end=0,
        withheld_steps=episode.offset,
        lacks_final_observation=episode.observation_count == len(episode),
        _rows=shown,
    )


@dataclass(frozen=True, kw_only=True)
class _ShownReader(PublicReader):
    """Serves the tables and chunks of a trimmed episode, which are all that packing reads."""

    episode: Episode
    ends_in_label: bool  # The last step is a human's label, though they may be pausing.

    @property
    def total_reward(self) -> float | None:
        return None  # Hidden steps are published with no rewards.

    def tables(self, schema: pa.Schema) -> Iterator[pa.Table]:
        first, last = self.episode.offset, self.episode.offset + len(self.episode)
        known, start = self.episode.spec.columns, 0
        for table in super().tables(schema):
            rows, columns = np.arange(start, min(start + len(table), last + 1)), []
            for name in schema.names:
                values, kept = table[name][: len(rows)], np.ones(len(rows), bool)
                if column := known.get(name):
                    kept = (rows >= first) | _is_for_replay(column)
                    kept &= (rows < last) | column.per_observation
                if name == "human_touched" and self.ends_in_label:
                    values = pc.if_else(rows == last - 1, pa.scalar(1, values.type), values)
                columns.append(values.take(pa.array(rows - start, mask=~kept)))
            yield pa.Table.from_arrays(columns, schema=schema)
            if (start := start + len(table)) > last:
                return

    def chunks(self, column: Column, rows: int) -> Iterator[bytes | None]:
        """Yield chunks with the hidden frames black. A partly hidden group is encoded again."""
        codec, whole = self.frames.for_column(column.name), replace(self, offset=0)
        coder, shown, start = coder_for(codec, column.shape), range(self.episode.offset, rows), 0

        def frame_at(row: int) -> NDArray[Any]:
            return whole.read(column, row, row + 1)[0] if row in shown else arrays.blank(column)

        for own, chunk in whole.groups(column, rows):
            group = group_in(coder, chunk)
            held = [start + number for number in (group.numbers if group else range(codec.group))]
            if all(row in shown for row in held if 0 <= row < self.stored_rows):
                yield chunk
                yield from [arrays.SHARED] * (len(own) - 1) * codec.shares_chunks
            else:
                frames = map(frame_at, range(start, start + len(own)))
                yield from map(with_checksum, coder.encode(frames))
            start += len(own)


def _is_for_replay(column: Column) -> bool:
    """Return whether replay or the rule for labels needs this column of a hidden step."""
    return bool(column.stream) or column.role == "submitted" or column.name in _NOTES_FOR_REPLAY
