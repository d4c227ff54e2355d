"""Makes rows for a journal, from a stored episode or from what a user gives."""

from collections.abc import Container, Iterator, Sequence
from typing import Any

from demoreel.dataset.cursor import Cursor
from demoreel.dataset.format.journal import Ending, Row
from demoreel.dataset.writing.source import played
from demoreel.schemas.columns import ABSENT, ControlSource
from demoreel.schemas.episode import Episode
from demoreel.schemas.infos import observation_extras
from demoreel.schemas.plain import to_json
from demoreel.schemas.spec import Spec


class StoredRows:
    """Reads an episode's rows, including trimmed steps, except the columns in `left_out`."""

    def __init__(self, episode: Episode, left_out: Container[str] = ()) -> None:
        self.ending = Ending(episode.end_reason, episode.success, episode.error)
        self._stored, self._spec = Cursor(episode.untrimmed, parse_json=False), episode.spec.bare
        self._observed = [c.name for c in episode.spec.observed if c.name not in left_out]

    def observation(self, row: int) -> dict[str, Any]:
        episode = self._stored.episode
        if row == episode.observation_count or row < episode.withheld_steps:
            return {}
        return {name: self._stored.get(name, row) for name in self._observed}

    def step(self, row: int) -> Row:
        return {column.name: self._stored.get(column.name, row) for column in self._spec.stepped}

    def steps(self, observations: Iterator[Row]) -> Iterator[tuple[Row, Row]]:
        """Each step, with the observation that it led to."""
        return ((self.step(row), observation) for row, observation in enumerate(observations))


class GivenRows:
    """Makes rows of values that have been checked, with one value for each leaf."""

    def __init__(self, spec: Spec, source: ControlSource | None) -> None:
        self._spec, self._source = spec, source
        self._observed = [leaf.column("obs") for leaf in spec.given_leaves]
        self._suffixes = [leaf.column("") for leaf in spec.control_leaves]

    def observation(self, values: Sequence[Any], timestamp: float | None, info: Any) -> Row:
        row = dict(zip(self._observed, values, strict=True))
        if absent := [name for name, value in row.items() if value is None]:
            row[ABSENT.name] = to_json(absent)
        row["timestamp"] = timestamp
        return row if info is None else row | observation_extras(info)

    def step(self, controls: Sequence[Any], reward: Any, terminated: Any, truncated: Any) -> Row:
        """`controls` is empty if the episode has no actions."""
        parts = dict(zip(self._suffixes, controls, strict=False))
        row = played(parts, self._source)
        if self._spec.controls_are_actions:
            row |= {f"actions{suffix}": part for suffix, part in parts.items()}
        elif parts and self._spec.space_codec:
            row["actions"] = self._spec.space_codec.encode(*controls)
        row["rewards"], row["terminated"], row["truncated"] = reward, terminated, truncated
        return row
