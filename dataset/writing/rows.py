"""A stored episode's rows, hidden ones too, in the form that a journal takes."""

from collections.abc import Container, Iterator
from typing import Any

import numpy as np

from demoreel.dataset.cursor import Cursor
from demoreel.dataset.format.journal import Ending, Row
from demoreel.schemas.columns import NOTED_NUMBERS, STREAMS
from demoreel.schemas.episode import Episode
from demoreel.schemas.spec import Spec


def no_observation(spec: Spec) -> dict[str, Any]:
    """What is stored for one that is lacking or withheld, and never served. Zarr has no nulls."""
    return {column.name: np.zeros(column.shape, column.dtype) for column in spec.framed}


class StoredRows:
    """They are counted as recorded. The columns of `left_out` are not read."""

    def __init__(self, episode: Episode, left_out: Container[str] = ()) -> None:
        self.ending = Ending(episode.end_reason, episode.success, episode.error)
        self._stored, self._spec = Cursor(episode.untrimmed, parse_json=False), episode.spec
        self._observed = [c.name for c in episode.spec.observed if c.name not in left_out]

    def observation(self, row: int) -> dict[str, Any]:
        episode = self._stored.episode
        if row == episode.observation_count or row < episode.withheld_steps:
            return no_observation(self._spec)
        values = {name: self._stored[name, row] for name in self._observed}
        return values | ({"tick": None} if values["tick"] == -1 else {})

    def step(self, row: int) -> Row:
        stored, parts = self._stored, self._spec.control_leaves
        values = {column.name: stored[column.name, row] for column in self._spec.stepped}
        for stream in STREAMS:
            # Controls may be -1 in their own right. Discrete actions are so only when absent.
            actions = [stored[leaf.column(f"{stream}_actions"), row] for leaf in parts]
            if any(a is None or (not isinstance(a, str) and (a < 0).any()) for a in actions):
                values |= {leaf.column(f"{stream}_controls"): None for leaf in parts}
        return values | {name: None for name in NOTED_NUMBERS if values[name] == -1}

    def steps(self, observations: Iterator[Row]) -> Iterator[tuple[Row, Row]]:
        """Each step, with the observation that it led to."""
        return ((self.step(row), observation) for row, observation in enumerate(observations))
