"""Scores how well each episode would teach, by comparing it with its peers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from demoreel.dataset.annotation.computing import (
    Annotation,
    caught_up,
    compute_layers,
    require_own,
    standing_layers,
    writable,
)
from demoreel.dataset.annotation.scoring.reading import Reader
from demoreel.dataset.annotation.scoring.survey import Score, Survey, verdicts_in
from demoreel.dataset.jobs import Workers
from demoreel.dataset.storage.caches import digest_of
from demoreel.dataset.store import Source, Store, as_store
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import Episode
from demoreel.schemas.layers import Recipe

_METHOD = 1  # Raise it when the same episodes would get other scores.


@dataclass
class Scoring(Annotation):
    """As an `Annotation`. `notes` say what was learnt from outcomes and verdicts."""

    notes: list[str] = field(default_factory=list)


def score(
    store: Source,
    *,
    keys: str | Sequence[str] | None = None,
    rollouts: Source | None = None,
    replace: bool | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = iter,
) -> Scoring:
    """Give each episode a `quality` from 0 to 1, which is under 0.5 if it is unusually bad.

    It also adds the fact `quality_reason`, and the columns `step_weight` and `progress`. It needs
    no env and no ratings, but most of the episodes must be good. If some episodes succeeded and
    others failed, or a person has kept some and dropped others, it learns from those too.

    Args:
        store: A store or a view of one, with 10 episodes or more.
        keys: The columns to look at, beside the controls. By default, the photos and the vectors.
        rollouts: Episodes of a policy that sometimes failed, as `evaluate(store=...)` keeps them.
        replace: True scores anew. By default that happens only if the episodes have changed.
        workers, cluster: Processes, here or on the Dask scheduler at `cluster`.

    Example:
        demoreel.score("data/arm")
        good = demoreel.open("data/arm").where("quality >= 0.5")
    """
    chosen, pool = writable(store), Workers(workers, cluster)
    chosen = caught_up(chosen)
    reader, played = Reader.of(chosen, keys), None if rollouts is None else as_store(rollouts)
    kept, dropped = verdicts_in(chosen)
    inputs = [_shown(view) for view in (chosen, dropped, played) if view is not None]
    digest = digest_of((_METHOD, [c.name for c in reader.columns], inputs, kept.tolist()))
    recipes = [Recipe(name, "score", digest, at=0) for name in Score._fields]
    require_own(chosen, recipes, replace)
    if len(chosen) and all(standing_layers(chosen, recipes, replace)):
        return Scoring(already_there=chosen.ids)
    survey = Survey(chosen, reader, pool, progress)
    scores = survey.scores(played)
    # The values are at hand, so workers would have nothing to do.
    function = partial(_values_for, scores)
    done = compute_layers(survey.store, recipes, function, replace, Workers(), progress)
    reader.forget()
    done.skipped[:0] = survey.skipped
    return Scoring(**vars(done), notes=survey.notes)


def _shown(view: Store) -> list[object]:
    facts = ("id", "offset", "length", "task", "success", "relabelled")
    return [view.facts(name) for name in facts]


def _values_for(scores: dict[str, Score], episode: Episode) -> Score | None:
    """None if someone has trimmed it meanwhile."""
    own = scores[episode.id]
    return own if len(own.progress) == len(episode) else None
