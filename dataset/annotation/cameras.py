"""Reads a camera's frames in the form that a model takes."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from demoreel.dataset.cursor import Cursor
from demoreel.schemas.episode import Episode
from demoreel.schemas.pictures import as_rgb

Pixels = NDArray[np.uint8]  # RGB, with channels last.


def frames_of(episode: Episode, key: str, rows: Sequence[int]) -> Iterator[Pixels]:
    """Yield the frames one at a time, in bounded memory. An absent frame is black."""
    if rows and rows[-1] - rows[0] == len(rows) - 1:  # The rows are consecutive.
        cursor = Cursor(episode)
        return (as_rgb(cursor[key, row]) for row in rows)
    return (as_rgb(episode.array(key, row, row + 1)[0]) for row in rows)


def shrunk(image: Image.Image, side: int, share: float = 1.0) -> NDArray[np.float32]:
    """Shrink the middle `share` of a picture to a square of mean colours from 0 to 1."""
    margins = [length * (1 - share) / 2 for length in image.size]
    box = margins[0], margins[1], image.width - margins[0], image.height - margins[1]
    small = image.resize((side, side), Image.Resampling.BOX, box)
    return np.asarray(small, np.float32) / np.float32(255)
