"""An episode that comes from elsewhere, in the form that a writer takes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from demoreel.dataset.format.journal import Ending, Row
from demoreel.dataset.writing.footage import Footage
from demoreel.schemas.arguments import require_one_of
from demoreel.schemas.columns import STREAM_OF_SOURCE, ControlSource
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.layers import Layer
from demoreel.schemas.spec import Spec

_PLAYERS: dict[str, ControlSource] = {"human": "human", "expert": "expert", "policy": "agent"}


@dataclass(frozen=True)
class SourceEpisode:
    """An episode to copy in. Its id must follow from the source, so that it is added only once."""

    spec: Spec
    record: EpisodeRecord
    first: Row
    steps: Iterator[tuple[Row, Row]]  # Each step, and the observation that it led to.
    notes: tuple[str, ...] = ()  # What was lacking or repaired.
    ending: Ending | None = None  # By default, what the last step says.
    encoded: tuple[str, ...] = ()  # Columns that come as chunks, as `journal.Header` describes.
    layers: Iterable[tuple[Layer, Iterable[Any]]] = ()  # Each with its rows, in blocks.
    footage: Mapping[str, Footage] = field(default_factory=dict)  # Columns that the rows leave out.
    former_id: str | None = None  # Its id in format 1, so that old stores do not get it twice.


def episode_of(
    spec: Spec,
    record: EpisodeRecord,
    observations: Iterable[Row],
    steps: Iterable[Row],
    notes: Sequence[str] = (),
    ending: Ending | None = None,
    encoded: tuple[str, ...] = (),
    footage: Mapping[str, Footage] | None = None,
) -> SourceEpisode:
    """Build an episode in which observation t goes with step t. The last may be missing."""
    seen = chain(observations, [{}] * record.lacks_final_observation)
    first = next(seen, {})
    pairs = zip(steps, seen, strict=True)
    return SourceEpisode(
        spec, record, first, pairs, tuple(notes), ending, encoded, (), footage or {}
    )


def source_named(played_by: str | None) -> ControlSource | None:
    if played_by is not None:
        require_one_of("played_by", played_by, _PLAYERS)
    return _PLAYERS.get(played_by or "")


def played(controls: Mapping[str, Any], source: ControlSource | None) -> dict[str, Any]:
    """Return the columns of a step that hold its executed controls and who chose them."""
    streams = ("executed", STREAM_OF_SOURCE[source]) if source else ("executed",)
    row = {f"{s}_controls{suffix}": part for s in streams for suffix, part in controls.items()}
    return row | {"control_source": source}
