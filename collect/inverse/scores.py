"""Measures an inverse model against recorded actions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from demoreel.collect.inverse.values import ActionValues, Rows
from demoreel.collect.inverse.watching import Model, Watcher
from demoreel.dataset.store import Source, as_store
from demoreel.schemas.arguments import Progress
from demoreel.schemas.errors import InputError


@dataclass(frozen=True)
class InverseScores:
    """How well a model tells what was done. Accuracy is left out, since most keys are mostly up.

    Attributes:
        steps: How many were compared.
        f1: For each key or choice that was used, the harmonic mean of precision and recall.
        uses: For each of those, the number of steps in which it was used.
        r2: For each amount that varies, such as a turn, the share of its variance that is told.
        right: The share of steps in which every choice was right, and every amount near enough.
        confidence: The model's mean confidence, which is its own estimate of `right`.
    """

    steps: int
    f1: dict[str, float]
    uses: dict[str, int]
    r2: dict[str, float]
    right: float
    confidence: float


def evaluate_inverse(
    store: Source,
    model: Model,
    *,
    camera: str | None = None,
    device: str | None = None,
    progress: Progress = iter,
) -> InverseScores:
    """Compare what a model makes of some episodes' video with what was really executed.

    Args:
        store: Episodes that have actions, and that the model has not learnt from.
        model: An inverse model, as `label_actions` takes one.
        camera: The column of photos. By default the model's own, or else the first.
        device: Such as "cpu" or "cuda:1". By default a GPU, where there is one.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        *training, held_out = demoreel.open("data/wood")
        scores = demoreel.evaluate_inverse(held_out, demoreel.train_inverse(training, updates=20))
        print(scores.f1, scores.r2)
    """
    chosen = as_store(store)
    watcher, acted = Watcher.of(chosen, model, device, camera), chosen.where("not lacks_actions")
    compared, why = [], "none has actions of its own. Give episodes that have some."
    for episode in (acted[at] for at in progress(range(len(acted)))):
        if unfit := watcher.viewing.why_unfit(episode):
            why = f"in {episode.id}, {unfit}"
        else:
            _, guess, executed = watcher.compare(episode)
            compared.append((guess.rows, executed, guess.confidence))
    if not compared:
        raise InputError(f"No episode of {chosen.path} can be compared: {why}")
    return scores_of(watcher.values, *map(np.concatenate, zip(*compared, strict=True)))


def scores_of(
    values: ActionValues, guessed: Rows, executed: Rows, confidence: NDArray[np.float32]
) -> InverseScores:
    known = np.isfinite(executed).all(axis=1)
    guessed, executed, f1, uses = guessed[known], executed[known], {}, {}
    for name, said, done in _uses(values, guessed, executed):
        if count := int(done.sum()):
            f1[name], uses[name] = float(2 * (said & done).sum() / (said.sum() + count)), count
    spread, errors = executed.std(axis=0), np.mean((guessed - executed) ** 2, axis=0)
    r2 = {
        values.each[at].name: float(1 - errors[at] / spread[at] ** 2)
        for at in values.amounts
        if np.ptp(executed[:, at])
    }
    wrong = values.wrong(guessed, executed, spread[values.amounts]).any(axis=1)
    return InverseScores(
        len(executed), f1, uses, r2, float(1 - wrong.mean()), float(confidence[known].mean())
    )


def _uses(
    values: ActionValues, guessed: Rows, executed: Rows
) -> Iterator[tuple[str, NDArray[np.bool_], NDArray[np.bool_]]]:
    """For each level that is not at rest: its name, where it was guessed, and where it was done."""
    said, done = values.classes(guessed), values.classes(executed)
    for place, value in enumerate(values.each[at] for at in values.choices):
        for level in np.unique(done[:, place]).tolist():
            if value.levels[level] != value.rest:
                yield value.name_of(level), said[:, place] == level, done[:, place] == level
