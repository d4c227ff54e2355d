"""Keeps the objects that a curator clicks, as a layer of text."""

from collections.abc import Callable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from demoreel.dataset.format.layers import encoded
from demoreel.dataset.store import Store
from demoreel.dataset.writing.layering import next_time, stored_rows, write_layers
from demoreel.schemas.clicks import CLICKS, MOST_POINTS, Clicked, Spots
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError
from demoreel.schemas.layers import Attachment, Layer, Recipe

_BY = "Curator.mark_object"


def clicks_of(episode: Episode) -> Iterator[tuple[int, Clicked]]:
    """Yield each clicked object with its step, which is counted as recorded."""
    layer = episode.layers.get(CLICKS)
    if not (layer and layer.recipe.by == _BY and layer.recipe.type == "text"):
        return
    texts = (text for block in stored_rows(episode, layer, layer.steps) for text in block)
    for step, text in filter(itemgetter(1), enumerate(texts, layer.steps[0])):
        try:
            yield from ((step, click) for click in msgspec.json.decode(text, type=list[Clicked]))
        except msgspec.DecodeError as error:
            raise InputError(
                f"The clicks of episode {episode.id} cannot be read: {error}. Undo the edit that "
                "made them."
            ) from None


def checked_points(points: Any, against: Any) -> Spots:
    try:
        pairs = [(pair, True) for pair in points] + [(pair, False) for pair in against]
        spots = [(float(x), float(y), is_for) for (x, y), is_for in pairs]
        if spots and not spots[0][2]:
            raise ValueError("none is on the object")
        return msgspec.convert(spots, Spots)
    except (TypeError, ValueError, msgspec.ValidationError) as error:
        raise InputError(
            f"Points are up to {MOST_POINTS} pairs such as [(0.5, 0.25)]: across and down, as "
            f"shares of the picture from 0 to 1. These are not ({error})."
        ) from None


def clicks_layer(
    latest: Store, episode_id: str, step: int, click: Clicked, new_folder: Callable[[], Path]
) -> list[Attachment]:
    """Write the episode's clicks with one more, and return the layer to commit, if it changed.

    `step` is counted as recorded. A click with no points removes that step's objects.
    """
    if any(r.name == CLICKS and r.by != _BY for r in latest.spec.layers):
        raise InputError(f"This store has a layer of your own called {CLICKS!r}. Rename it first.")
    episode = latest[episode_id]
    had = list(clicks_of(episode))
    clicks = [*had, (step, click)] if click.points else [pair for pair in had if pair[0] != step]
    if clicks == had:
        return []
    rows = np.full(episode.recorded_length, None, object)
    for at in {at for at, _ in clicks}:
        rows[at] = msgspec.json.encode([each for own, each in clicks if own == at]).decode()
    recipe = Recipe(CLICKS, _BY, "", next_time(latest.spec), "text")
    attachment = Attachment(episode.id, CLICKS, Layer(recipe, (0, len(rows))))
    assert recipe.column
    blocks = [encoded(recipe.column, rows)]
    return write_layers(latest.path, new_folder(), recipe.column, [(attachment, blocks)])
