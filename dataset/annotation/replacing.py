"""Replaces a recorded column or fact with the values that a function returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from demoreel.dataset.annotation.computing import Annotation
from demoreel.dataset.annotation.labels import (
    Labels,
    UnlabelledError,
    commit_labels,
    expert_columns,
    reward_columns,
)
from demoreel.dataset.curation.curator import Curator
from demoreel.dataset.jobs import Workers
from demoreel.dataset.jobs.episodes import for_each
from demoreel.dataset.store import Store
from demoreel.dataset.writing import given
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError

REPLACEABLE = ("rewards", "expert_controls", "task", "success")


def replace_recorded(
    store: Store,
    name: str,
    function: Callable[[Episode], Any],
    by: str,
    workers: Workers,
    progress: Progress,
) -> Annotation:
    """Compute every episode's new value, and then commit all the values at once."""
    values, result = {}, Annotation()
    for key, value in zip(
        store.ids, for_each(store, _DamageCatcher(function), workers, progress), strict=True
    ):
        if value is None or isinstance(value, DamageError):
            result.skipped.append(str(value or f"{key}: the function gave None."))
        else:
            values[key] = value
    if name in ("task", "success"):
        version = Curator(store)._describe(
            {key: {name: value} for key, value in values.items()}, f"{name} by {by}"
        )
        result.annotated, result.version = list(values), version.number if version else None
        return result
    what = "rewards" if name == "rewards" else "expert"
    shown = {state.id: (state.offset, state.length) for state in store._states()}

    def label(episode: Episode, skipped: list[str]) -> Labels:
        if shown[episode.id] != (episode.offset, len(episode)):
            raise UnlabelledError("it has been trimmed meanwhile")
        make = reward_columns if name == "rewards" else _expert_columns
        return {what: make(episode, values[episode.id])}

    done = commit_labels(store.select(list(values)), {what: by}, label, iter)
    return Annotation(done.relabelled, [], result.skipped + done.skipped, done.version)


def _expert_columns(episode: Episode, controls: Any) -> Any:
    pairs = given.controls_in("actions", episode.spec.bare, given.by_key(controls))
    parts = [list(given.series_of("actions", leaf, values)) for leaf, values in pairs]
    if {len(part) for part in parts} != {len(episode)}:
        raise InputError(
            f"Episode {episode.id} needs {len(episode):,} actions. Nothing was changed."
        )
    return expert_columns(episode.spec, list(zip(*parts, strict=True)))


@dataclass(frozen=True)
class _DamageCatcher:
    function: Callable[[Episode], Any]

    def __call__(self, episode: Episode) -> Any:
        try:
            return self.function(episode)
        except DamageError as error:
            return error

    def close(self) -> None:
        pass
