"""Turns a source's actions and rewards into an episode's rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from demoreel.dataset.format.journal import Row
from demoreel.dataset.writing.source import played
from demoreel.schemas.columns import ControlSource, Mode
from demoreel.schemas.spec import Spec


def mode_of(sources: Iterable[ControlSource | None]) -> Mode:
    everyone = set(sources)
    return "agent" if "human" not in everyone else "human" if len(everyone) == 1 else "dagger"


def env_steps(
    spec: Spec, actions: Iterable[Any], results: Iterable[Row], source: ControlSource | None
) -> Iterator[Row]:
    """Yield the row of each step, for an env whose controls are the same as its actions."""
    for action, result in zip(actions, results, strict=True):
        parts = {leaf.column(""): leaf.acted(action) for leaf in spec.action_leaves}
        submitted = {f"actions{suffix}": part for suffix, part in parts.items()}
        yield {**submitted, **played(parts, source), **result}


def results_of(rewards: Sequence[Any] | Any, terminated: Sequence[Any] | Any) -> Iterator[Row]:
    """Yield each step's result. If the last step did not terminate, it counts as truncated."""
    for step, (reward, done) in enumerate(zip(rewards, terminated, strict=True), 1):
        yield {
            "rewards": reward,
            "terminated": done,
            "truncated": step == len(rewards) and not done,
        }
