"""A descriptor of a picture's colours and edges, which needs no download."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from demoreel.dataset.annotation.cameras import Pixels, shrunk

Floats = NDArray[np.float32]

_SIDE, _CELLS, _DIRECTIONS, _LEVELS = 32, 4, 4, 5


def descriptors(pictures: Sequence[Pixels]) -> Floats:
    return np.array([_descriptor(Image.fromarray(picture)) for picture in pictures], np.float32)


def _descriptor(image: Image.Image) -> Floats:
    """Describe one picture. The middle counts twice, since a player or a gripper aims there."""
    whole = shrunk(image, _SIDE)
    parts = shrunk(image, 6) - 0.5, _edges(whole), _colours(whole), _colours(shrunk(image, 12, 0.3))
    return np.concatenate([part.ravel() / (np.linalg.norm(part) + 1e-6) for part in parts])


def _colours(picture: Floats) -> Floats:
    """Count the pixels of each hue at each brightness. Shade changes only the brightness."""
    total = picture.sum(axis=2) + 0.05
    shares = (picture[..., 0] / total - 1 / 3) * 3, (picture[..., 2] / total - 1 / 3) * 3
    red, blue = (((share + 0.5) * _LEVELS).clip(0, _LEVELS - 1).astype(int) for share in shares)
    light = (np.sqrt(total / 3) * 3).clip(0, 2).astype(int)
    bins = (red * _LEVELS + blue) * 3 + light
    return np.sqrt(np.bincount(bins.ravel(), minlength=3 * _LEVELS**2), dtype=np.float32)


def _edges(picture: Floats) -> Floats:
    """Measure the strength of the edges in each direction, in each cell of a grid."""
    down, across = np.gradient(picture.mean(axis=2))
    direction = np.rint(np.arctan2(down, across) / np.pi * _DIRECTIONS).astype(int) % _DIRECTIONS
    cell = np.arange(_SIDE) * _CELLS // _SIDE
    bins = (cell[:, None] * _CELLS + cell) * _DIRECTIONS + direction
    sums = np.bincount(bins.ravel(), np.hypot(down, across).ravel(), _CELLS**2 * _DIRECTIONS)
    return np.sqrt(sums, dtype=np.float32)
