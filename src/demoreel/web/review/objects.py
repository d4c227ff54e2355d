"""Objects in the picture: masks that are laid over a camera, and the clicks that they come from."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from demoreel.dataset.curation.clicks import clicks_of
from demoreel.schemas.cameras import camera_of, photos_of
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, counted
from demoreel.schemas.pictures import as_rgb, sides
from demoreel.schemas.spec import Spec
from demoreel.web.outlining import Outliner, outline_png
from demoreel.web.review.questions import Outline
from demoreel.web.viewfinder import png

_COLOURS = np.array(
    [(244, 63, 200), (34, 211, 238), (251, 146, 60), (167, 139, 250), (248, 113, 113)], np.uint8
)
_OPACITY = 130


@lru_cache(4)
def overlays_of(spec: Spec) -> dict[str, str]:
    """Map each layer of labels that has the size of a photo to that photo's column."""
    found: dict[str, str] = {}
    for recipe in spec.layers:
        if (column := recipe.column) and column.holds == "labels":
            alike = [c.name for c in photos_of(spec) if sides(c.shape) == column.shape]
            own = [name for name in alike if name == recipe.setting("camera")] or alike
            found |= {recipe.name: own[0]} if own else {}
    return found


def masks_at(episode: Episode, step: int) -> Iterator[tuple[str, bytes]]:
    """Yield each masked camera's column, with a PNG to lay over its picture."""
    for name, camera in overlays_of(episode.spec).items():
        rows = episode.array(name, step, step + 1) if name in episode else ()
        for labels in filter(np.any, rows):
            colours = _COLOURS[(labels.astype(int) - 1) % len(_COLOURS)]
            yield camera, png(np.dstack([colours, (labels != 0) * np.uint8(_OPACITY)]))


def clicks_at(episode: Episode, step: int) -> list[dict[str, Any]]:
    own = (click for at, click in clicks_of(episode) if at == episode.offset + step)
    return [{"camera": click.camera, "points": click.points} for click in own]


def click_runs(episode: Episode) -> Iterator[tuple[int, int, str]]:
    """Yield the stretch of each clicked object, cut to the steps that the episode shows."""
    for at, click in clicks_of(episode):
        step = at - episode.offset
        start, stop = max(step - click.before, 0), min(step + click.after + 1, len(episode))
        if start < stop:
            yield start, stop, f"an object: {counted(len(click.points), 'point')} at step {step:,}"


def outline_of(episode: Episode, asked: Outline, outliner: Outliner) -> bytes:
    frames = episode.array(camera_of(episode.spec, asked.camera).name, asked.step, asked.step + 1)
    if not (len(frames) and asked.points):
        raise InputError("Click an object in a step that has a picture.")
    return outline_png(outliner.outline(as_rgb(frames[0]), asked.points))
