"""From a source's observations and actions to an episode's rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import gymnasium as gym
import numpy as np

from demoreel.dataset.format.journal import Ending, Row
from demoreel.dataset.formats.importing.request import Request
from demoreel.dataset.writing.rows import no_observation
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.schemas.columns import STREAM_OF_SOURCE, ControlSource, Mode
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.spec import Spec


def episode_of(
    spec: Spec,
    record: EpisodeRecord,
    observations: Iterable[Row],
    steps: Iterable[Row],
    notes: Sequence[str] = (),
    ending: Ending | None = None,
    encoded: tuple[str, ...] = (),
    lacking: Row | None = None,
) -> SourceEpisode:
    """Observation t goes with step t. `lacking` is stored where there is no final observation."""
    last = [lacking or no_observation(spec)] * record.lacks_final_observation
    seen = chain(observations, last)
    first = next(seen, {})
    pairs = zip(steps, seen, strict=True)
    return SourceEpisode(spec, record, first, pairs, tuple(notes), ending, encoded)


def played(controls: Mapping[str, Any], source: ControlSource | None) -> dict[str, Any]:
    """Controls that were executed, by the suffixes of their columns, and whose they were."""
    streams = ("executed", STREAM_OF_SOURCE[source]) if source else ("executed",)
    row = {f"{s}_controls{suffix}": part for s in streams for suffix, part in controls.items()}
    return row | {"control_source": source}


def mode_of(sources: Iterable[ControlSource | None]) -> Mode:
    everyone = set(sources)
    return "agent" if "human" not in everyone else "human" if len(everyone) == 1 else "dagger"


def player_of(request: Request) -> ControlSource | None:
    """For a source that does not say."""
    if request.played_by is None:
        request.note(
            "The source does not say who played, so that is not recorded. "
            "If you know, import with --played-by."
        )
    return request.played_by


def env_steps(
    spec: Spec, actions: Iterable[Any], results: Iterable[Row], source: ControlSource | None
) -> Iterator[Row]:
    """For an env whose controls are its own actions."""
    for action, result in zip(actions, results, strict=True):
        parts = {leaf.column(""): leaf.acted(action) for leaf in spec.action_leaves}
        submitted = {f"actions{suffix}": part for suffix, part in parts.items()}
        yield {**submitted, **played(parts, source), **result}


def results_of(rewards: Sequence[Any] | Any, terminated: Sequence[Any] | Any) -> Iterator[Row]:
    """For a source with no truncations: one that did not terminate was cut off."""
    for step, (reward, done) in enumerate(zip(rewards, terminated, strict=True), 1):
        yield {
            "rewards": reward,
            "terminated": done,
            "truncated": step == len(rewards) and not done,
        }


def any_box(shape: tuple[int, ...], dtype: np.dtype[Any]) -> gym.spaces.Box:
    """For numbers whose bounds the source does not give."""
    low, high = (0, 1) if dtype.kind == "b" else (-np.inf, np.inf)
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return gym.spaces.Box(low, high, shape, dtype.type)
