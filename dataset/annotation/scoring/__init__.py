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
from demoreel.dataset.annotation.scoring.scorer import Score, Scorer, verdicts_in
from demoreel.dataset.jobs import Workers
from demoreel.dataset.storage.caches import digest_of
from demoreel.dataset.store import Source, Store, as_store
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import Episode
from demoreel.schemas.layers import Recipe

_METHOD = 1  # Raise it when the same episodes would get other scores.


@dataclass
class Scoring(Annotation):
    """What `score` has done. It also has the attributes of an `Annotation`.

    Attributes:
        notes: Sentences that say whether the scorer could learn from successes and failures, and
            from kept and dropped episodes.
    """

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

    Scoring also adds the fact `quality_reason`, and the columns `step_weight` and `progress`. It
    needs no env and no ratings, but most of the episodes must be good. If some episodes succeeded
    and others failed, or you have kept some and dropped others, it learns from those examples too.

    Args:
        store: A store, or a view of a store, with 10 episodes or more.
        keys: The columns to look at, besides the controls. The default is the cameras and the
            vectors of the observation.
        rollouts: Episodes of a policy that sometimes failed, such as `evaluate(store=...)` records.
        replace: True scores the episodes again. By default they are scored again only if they have
            changed. You also need True to write over your own layer of the same name.
        workers: How many processes share the work.
        cluster: The address of a Dask scheduler on which to run the workers.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        env = gym.make("CartPole-v1")
        demoreel.collect_episodes(env, "data/cart", policy="random", episodes=10, seed=0)
        demoreel.score("data/cart")
        good = demoreel.open("data/cart").where("quality >= 0.5")
    """
    chosen, pool = writable(store), Workers(workers, cluster)
    chosen = caught_up(chosen)
    reader, played = Reader.of(chosen, keys), None if rollouts is None else as_store(rollouts)
    verdicts = verdicts_in(chosen)
    inputs = [_shown(view) for view in (chosen, verdicts.dropped, played) if view is not None]
    digest = digest_of((_METHOD, [c.name for c in reader.columns], inputs, verdicts.kept.tolist()))
    recipes = [Recipe(name, "score", digest, at=0) for name in Score._fields]
    require_own(chosen, recipes, replace)
    if len(chosen) and all(standing_layers(chosen, recipes, replace)):
        return Scoring(already_there=chosen.ids)
    scorer = Scorer(chosen, verdicts, reader, pool, progress)
    scores = scorer.scores(played)
    # The values are at hand, so workers would have nothing to do.
    function = partial(_values_for, scores)
    done = compute_layers(scorer.store, recipes, function, replace, Workers(), progress)
    reader.forget()
    done.skipped[:0] = scorer.skipped
    return Scoring(**vars(done), notes=scorer.notes)


def _shown(view: Store) -> list[object]:
    facts = ("id", "offset", "length", "task", "success", "relabelled")
    return [view.facts(name) for name in facts]


def _values_for(scores: dict[str, Score], episode: Episode) -> Score | None:
    """Return an episode's scores, or None if the episode was trimmed after it was scored."""
    own = scores[episode.id]
    return own if len(own.progress) == len(episode) else None
