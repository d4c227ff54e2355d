"""What every importer gives to the one loop that writes."""

from collections.abc import Iterator
from dataclasses import dataclass

from demoreel.dataset.format.journal import Ending, Row
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.spec import Spec


@dataclass(frozen=True)
class SourceEpisode:
    """Its id must follow from the source, so that importing it again adds nothing."""

    spec: Spec
    record: EpisodeRecord
    first: Row
    steps: Iterator[tuple[Row, Row]]  # Each step, and the observation that it led to.
    # If the record `lacks_final_observation`, the last is `rows.no_observation`.
    notes: tuple[str, ...] = ()  # What was lacking or repaired.
    ending: Ending | None = None  # By default, what the last step says.
    encoded: tuple[str, ...] = ()  # Columns that come as chunks, as `journal.Header` describes.
