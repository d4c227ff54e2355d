"""Finds the stretches in which recorded actions do not fit their pictures."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from demoreel.collect.inverse.watching import Model, Watcher
from demoreel.dataset.store import Store
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, counted, some_of
from demoreel.schemas.labels import stretches

Faults = Iterator[tuple[int, int, str]]  # Each has a start, a stop and a sentence.

# A stretch is named if, within so many steps, the confidences of its misfits add up to this.
_STEPS, _EVIDENCE = 20, 7.0
_MARGIN = 3  # An amount must be off by this many times its tolerance.


def misfit_finder(store: Store, model: Model, device: str | None) -> Callable[[Episode], Faults]:
    """Make the check for one episode. Refuse a store that it would pass without looking."""
    watcher, acted = Watcher.of(store, model, device), store.where("not lacks_actions")
    if len(store) and not len(acted):
        raise InputError(f"{store.path} has no recorded actions to check. Leave the model out.")
    for episode in acted:
        if why := watcher.viewing.why_too_slow(episode):
            raise InputError(f"The model cannot check episode {episode.id}: {why}")
    return partial(_misfits, watcher)


def _misfits(watcher: Watcher, episode: Episode) -> Faults:
    if episode.lacks_actions or watcher.viewing.why_unfit(episode):
        return
    values, (rows, guess, executed) = watcher.values, watcher.compare(episode)
    executed = np.where(np.isfinite(executed), executed, guess.rows)  # Another check names NaN.
    if (spread := watcher.guesser.spread) is None:
        spread = np.maximum(guess.rows.std(axis=0), executed.std(axis=0))[values.amounts]
    wrong = values.wrong(guess.rows, executed, spread, _MARGIN)
    evidence, window = wrong.any(axis=1) * guess.confidence, np.ones(_STEPS)
    is_telling = np.convolve(evidence, window) >= _EVIDENCE  # By the last step of each window.
    for start, stop in stretches(np.convolve(is_telling, window, "valid") > 0):
        if not len(misfits := start + np.flatnonzero(evidence[start:stop])):
            continue
        counts = wrong[start:stop].sum(axis=0)
        names = [values.each[at].name for at in np.argsort(-counts, kind="stable") if counts[at]]
        steps = counted(int(np.diff(rows)[misfits].sum()), "step")
        said = f"In {steps}, the pictures show another {some_of(names)} than was recorded."
        yield int(rows[misfits[0]]), int(rows[misfits[-1] + 1]), said
