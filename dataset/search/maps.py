"""Lays episodes out on a plane by their embeddings, so that similar episodes lie together."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.search.index import Floats, Index
from demoreel.dataset.store import Store

_AXES, _MOST_CLUSTERS, _TRIES, _ROUNDS = 8, 8, 5, 20


@dataclass(frozen=True)
class EpisodeMap:
    positions: NDArray[np.intp]  # The positions in the view of the episodes that have an embedding.
    places: Floats  # Each episode's first two principal components, scaled from 0 to 1.
    clusters: NDArray[np.intp]  # Each episode's cluster. The largest cluster has the number 0.


def map_of(view: Store, key: str) -> EpisodeMap:
    index = Index.of(view, key)
    numbers = np.array([index.numbers.get(each, -1) for each in view.ids], np.intp)
    (positions,) = np.nonzero(numbers >= 0)
    if not len(means := index.means[numbers[positions]]):
        return EpisodeMap(positions, np.empty((0, 2), np.float32), positions)
    means -= means.mean(axis=0)
    axes = np.linalg.eigh(means.T @ means)[1][:, ::-1][:, :_AXES]
    # Fix each axis's sign, so that the map never flips.
    axes *= np.sign(axes[abs(axes).argmax(axis=0), range(axes.shape[1])])
    points = means @ axes
    plane = points[:, :2] - (points[:, :2].min(axis=0) + points[:, :2].max(axis=0)) / 2
    places = 0.5 + plane / np.ptp(plane, axis=0).clip(1e-6)
    return EpisodeMap(positions, places, _clusters(points))


def _clusters(points: Floats) -> NDArray[np.intp]:
    """Cluster the points with k-means, and keep the best of a few tries."""
    count = min(math.ceil(math.sqrt(len(points) / 2)), _MOST_CLUSTERS)
    rng = np.random.default_rng(0)
    _, labels = min(
        (_k_means(points, count, rng) for _ in range(_TRIES)), key=lambda found: found[0]
    )
    return np.asarray((-np.bincount(labels)).argsort(kind="stable").argsort()[labels])


def _k_means(
    points: Floats, count: int, rng: np.random.Generator
) -> tuple[float, NDArray[np.intp]]:
    centres = points[rng.choice(len(points), count, replace=False)]
    for _ in range(_ROUNDS):
        distances = np.square(centres).sum(axis=1) - 2 * points @ centres.T
        labels = distances.argmin(axis=1)
        centres = np.array([points[labels == each].mean(axis=0) for each in np.unique(labels)])
    return float(distances.min(axis=1).sum()), labels
