"""Finds moments that are like a frame, a stretch, a picture or a sentence."""

import logging
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from demoreel.dataset.annotation.embedding import EMBEDDING
from demoreel.dataset.search import matching, queries
from demoreel.dataset.search.index import Index, Indices
from demoreel.dataset.store import Source, Store, as_store
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.errors import InputError, counted, some_of
from demoreel.schemas.stretches import Stretch

MOST_MATCHES = 10_000


@dataclass(frozen=True)
class Match(Stretch):
    """A stretch of steps that `search` has found.

    Attributes:
        step: The step of the episode that shows the match best.
        similarity: The cosine similarity between the match and the query.
    """

    step: int
    similarity: float


def search(
    store: Source,
    like: Any = None,
    *,
    text: str | None = None,
    count: int = 10,
    key: str = EMBEDDING,
    model: str | os.PathLike[str] | None = None,
    progress: Progress = iter,
) -> list[Match]:
    """Find moments by what the camera sees, and return the best matches first.

    Run `embed` on the store before you search. The matches overlap neither each other nor the
    query. `Curator.caption_all` captions them, and `WindowDataset(store, within=...)` serves them.

    Args:
        store: The store, or the view of a store, in which to look.
        like: The query. A frame is (episode, step) or "ID:STEP". A stretch is (episode, start,
            stop), "ID:START:STOP" or an earlier match. A picture is a path, an array or a PIL
            image.
        text: A sentence to look for, in place of `like`. The store must have been embedded with
            SigLIP or CLIP.
        count: The most matches to return.
        key: The column of vectors to compare. It may be a column that you added with `annotate`.
        model: The name or the folder of the model that made the column. Give it if the model has
            moved, or is not on this machine.
        progress: A function, such as `tqdm`, that shows the progress of building the index.

    Example:
        demoreel.embed("data/wood", "quick")
        store = demoreel.open("data/wood")
        for match in demoreel.search(store, (store[0], 20), count=3):
            print(match.episode.id, match.start, match.stop, match.similarity)
    """
    if (like is None) == (text is None):
        raise InputError("Give either something to look `like`, or a `text`.")
    view, count = as_store(store), whole("count", count, 1, MOST_MATCHES)
    stretch = queries.stretch_in(view, like)
    index = Index.of(view, key, progress)
    scope, positions = _scope_of(view, index)
    if text is not None:
        likeness = index.products(queries.sentence_vector(text, index, model))[0]
        hits = matching.like_frame(likeness, scope, count, None)
    elif stretch is None:
        likeness = index.likeness(queries.picture_vector(like, index, model))[0]
        hits = matching.like_frame(likeness, scope, count, None)
    elif len(own := queries.rows_of(stretch, index)) == 1:
        likeness = index.likeness(index.vectors(np.array(own)))[0]
        hits = matching.like_frame(likeness, scope, count, own)
    else:
        hits = matching.like_stretch(index, own, scope, count)
    return [_match(hit, view, index, positions) for hit in hits]


def _scope_of(view: Store, index: Index) -> tuple[matching.Scope, Indices]:
    """Return the index's rows that the view shows, and each indexed episode's place in the view."""
    ids = view.ids
    numbers = np.array([index.numbers.get(key, -1) for key in ids], np.int64)
    (found,) = np.nonzero(numbers >= 0)
    numbers, positions = numbers[found], np.full(len(index.numbers), -1)
    positions[numbers] = found
    start = view._fact("offset").to_numpy()[found] - index.first_steps[numbers]
    is_covered = np.zeros(len(ids), bool)
    room = np.diff(index.bounds)[numbers] * index.every
    is_covered[found] = (start >= 0) & (start + view.lengths[found] <= room)
    _warn_of([ids[at] for at in np.flatnonzero(~is_covered)], index)
    edges = np.zeros((2, len(index.numbers)), np.int64)
    for edge, step in zip(edges, (start, start + view.lengths[found]), strict=True):
        row = index.bounds[numbers] - (-step // index.every)
        edge[numbers] = row.clip(index.bounds[numbers], index.bounds[numbers + 1])
    firsts, ends = edges.repeat(np.diff(index.bounds), axis=1)
    rows = np.arange(len(firsts))
    allowed = (firsts <= rows) & (rows < ends) & (index.scales > 0)
    return matching.Scope(allowed, firsts, ends), positions


def _warn_of(lacking: list[str], index: Index) -> None:
    if lacking:
        recipe = index.recipe
        own = (
            f"--{k} {recipe.setting(k)}" for k in ("model", "every", "camera") if recipe.settings
        )
        logging.getLogger("demoreel").warning(
            "Warning: %s is missing from some or all steps of %s, which are not searched: %s. %s",
            recipe.name,
            counted(len(lacking), "episode"),
            some_of(lacking),
            " ".join(["To add it, run `annotate` again as before", *own]),
        )


def _match(hit: matching.RowMatch, view: Store, index: Index, positions: Indices) -> Match:
    number = index.bounds.searchsorted(hit.best, "right") - 1
    episode = view[positions[number]]
    rows = np.array([hit.rows.start, hit.rows.stop, hit.best]) - index.bounds[number]
    start, stop, step = (index.first_steps[number] + rows * index.every - episode.offset).tolist()
    return Match(episode, start, min(stop, len(episode)), step, round(min(hit.likeness, 1.0), 4))
