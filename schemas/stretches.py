"""Some consecutive steps of an episode."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass

from demoreel.schemas.arguments import whole
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError


@dataclass(frozen=True)
class Stretch:
    """A range of consecutive steps in an episode.

    The steps are counted as the episode shows them, which is after any trim.

    Args:
        episode: The episode.
        start: The first step.
        stop: The step after the last.

    Example:
        opening = demoreel.schemas.Stretch(demoreel.open("data/wood")[0], 0, 20)
        demoreel.Curator("data/wood").caption_all([opening], "Walk to a tree.")
    """

    episode: Episode
    start: int
    stop: int

    def __post_init__(self) -> None:
        if not isinstance(self.episode, Episode):
            raise InputError(f"A stretch is of an episode, such as store[0], not {self.episode!r}.")
        steps = len(self.episode)
        which = f"of episode {self.episode.id}, which has {steps:,} steps,"
        whole(f"The start {which}", self.start, 0, steps - 1)
        whole(f"The stop {which}", self.stop, self.start + 1, steps)

    @property
    def recorded(self) -> tuple[int, int]:
        """The start and the stop, counted before any trim. A later trim does not change them."""
        return self.episode.offset + int(self.start), self.episode.offset + int(self.stop)


def recorded_spans(stretches: Sequence[Stretch]) -> dict[str, list[tuple[int, int]]]:
    """Map each episode's id to its stretches, counted as it was recorded."""
    spans: dict[str, list[tuple[int, int]]] = {}
    for each in stretches if isinstance(stretches, list | tuple) else [stretches]:
        if not isinstance(each, Stretch):
            raise InputError(
                "Give a list of what `search` has found, or of demoreel.schemas.Stretch, not "
                f"{reprlib.repr(each)}."
            )
        spans.setdefault(each.episode.id, []).append(each.recorded)
    return spans
