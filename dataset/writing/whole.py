"""A whole episode that is given as arrays."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.format.journal import Ending
from demoreel.dataset.writing import given
from demoreel.dataset.writing.footage import Footage
from demoreel.dataset.writing.rows import GivenRows
from demoreel.dataset.writing.source import SourceEpisode, episode_of
from demoreel.schemas.arguments import checked_flag
from demoreel.schemas.columns import ControlSource
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError
from demoreel.schemas.spec import Spec


@dataclass(frozen=True)
class Arrays:
    """The arguments of `Writer.add` that hold an episode's steps."""

    observations: Any
    actions: Any = None
    rewards: Any = None
    terminated: Any = False
    success: bool | None = None
    timestamps: Any = None
    infos: Sequence[Any] | None = None

    def as_episode(
        self, spec: Spec, record: EpisodeRecord, source: ControlSource | None
    ) -> SourceEpisode:
        """Check the arrays and build an episode. A record with no id gets a hash of the arrays."""
        seen, done = _series_of(spec, self.observations, self.actions)
        count, length = _lengths(seen, done, self.rewards)
        rewards = _numbers("rewards", self.rewards, length)
        times, ends = _numbers("timestamps", self.timestamps, count), self._ends(length)
        if self.infos is not None and len(self.infos) != count:
            raise InputError(
                f"infos has {len(self.infos):,} items, but there are {count:,} observations."
            )
        footage = {
            series.leaf.column("obs"): series.values
            for series in seen
            if series is not None and isinstance(series.values, Footage)
        }
        record = msgspec.structs.replace(
            record,
            id=record.id or _id_of(record.task, [*seen, *done], rewards, times),
            length=length,
            lacks_final_observation=count == length,
            lacks_actions=not done,
            lossy_columns=tuple(name for name, own in footage.items() if own.is_lossy),
        )
        rows = GivenRows(spec, source)
        values = zip(*(each or repeat(None, count) for each in seen), strict=True)
        extras = map(_or_nones, (times, self.infos))
        observations = map(rows.observation, values if seen else repeat((), count), *extras)
        controls = zip(*done, strict=True) if done else repeat(())
        cut_off = [*repeat(False, length - 1), not ends[-1]]
        steps = map(rows.step, controls, _or_nones(rewards), ends, cut_off)
        success = checked_flag("success", self.success)
        ending = Ending("terminated" if ends[-1] else "truncated", success)
        return episode_of(spec, record, observations, steps, (), ending, footage=footage)

    def _ends(self, length: int) -> NDArray[np.bool_]:
        ends = np.zeros(length, bool)
        if np.ndim(self.terminated):
            ends[:] = given.numbers_for("terminated", self.terminated, [length])
        else:
            ends[-1] = checked_flag("terminated", self.terminated)
        return ends


def _numbers(name: str, values: Any, count: int) -> NDArray[np.float64] | None:
    return None if values is None else given.numbers_for(name, values, [count])


def _or_nones(values: Any) -> Iterable[Any]:
    return repeat(None) if values is None else values


def _series_of(
    spec: Spec, observations: Any, actions: Any
) -> tuple[list[given.Series | None], list[given.Series]]:
    """Return a series for each leaf, or None for an observation that is always absent."""
    parts = given.parts_of("observations", spec.observation_space, observations)
    seen = [
        None if values is None else given.series_of("observations", leaf, values)
        for leaf, values in zip(spec.given_leaves, parts, strict=True)
    ]
    pairs = given.controls_in("actions", spec, actions)
    return seen, [given.series_of("actions", leaf, values) for leaf, values in pairs]


def _lengths(
    seen: Sequence[given.Series | None], done: Sequence[given.Series], rewards: Any
) -> tuple[int, int]:
    """Return the number of observations and the number of steps."""
    observed = [series for series in seen if series is not None]
    if not observed and (seen or not done):
        raise InputError("An episode needs some observation, and this has none.")
    for first, *others in filter(None, (observed, done)):
        for other in (other for other in others if len(other) != len(first)):
            raise InputError(
                f"{other.name} has {len(other):,} rows, but {first.name} has {len(first):,}."
            )
    count = len((observed or done)[0])
    ends_in_observation = not done and rewards is not None and np.size(rewards) == count - 1
    length = len(done[0]) if done else count - ends_in_observation
    if count - length not in (0, 1):
        raise InputError(
            f"{observed[0].name} has {count:,} rows, and {done[0].name} has {length:,}. Give as "
            "many observations as actions, or one more."
        )
    if not length:
        raise InputError("An episode needs at least one step, and this has none.")
    return count, length


def _id_of(task: str | None, every: Iterable[given.Series | None], *numbers: Any) -> str:
    """Hash an episode. Reading each row here also checks it, before anything is written."""
    digest = hashlib.sha256(ascii(task).encode())
    for series in every:
        digest.update(b"|" if series is None else b"%d|" % len(series))
        if series is not None and isinstance(series.values, Footage):
            digest.update(series.values.content)
            continue
        rows = () if series is None else [series.values] if series.is_array else series
        for row in rows:
            is_numbers = isinstance(row, np.ndarray | np.generic)
            digest.update(np.ascontiguousarray(row).data if is_numbers else ascii(row).encode())
    for values in numbers:
        digest.update(b"|" if values is None else values.tobytes())
    return digest.hexdigest()[:16]
