"""Embeds a camera's frames, as a layer that can be searched and trained on."""

import os
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.annotation.cameras import frames_of
from demoreel.dataset.annotation.computing import Annotation, compute_layer, writable
from demoreel.dataset.annotation.embedding.embedders import Embedder
from demoreel.dataset.jobs import Workers
from demoreel.dataset.storage.caches import digest_of
from demoreel.dataset.store import Source
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.cameras import camera_of
from demoreel.schemas.episode import Episode
from demoreel.schemas.layers import Recipe
from demoreel.schemas.pictures import sides

EMBEDDING = "embedding"

_BATCH = 32


def embed(
    store: Source,
    model: str | os.PathLike[str] = "dinov2",
    *,
    every: int = 10,
    camera: str | None = None,
    name: str = EMBEDDING,
    size: int | None = None,
    device: str | None = None,
    replace: bool | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = iter,
) -> Annotation:
    """Add a column with a vector that describes what a camera sees, for `search` and for training.

    As with `annotate`, running it again does only the episodes that lack the column.

    Args:
        store: A store, a view of one, or some episodes.
        model: "dinov2"; "siglip", which also lets you search by text; or "quick", which needs no
            download. Or another DINOv2, SigLIP or CLIP, by its name on Hugging Face or its folder.
        every: Embeds one frame in so many. The steps between repeat the vector before them.
        camera: The column of photos. By default the first.
        name: The new column's.
        size: The side at which DINOv2 sees a frame. By default 224, or 112 for small frames.
        device: Such as "cpu" or "cuda:1". By default a GPU, where there is one.
        replace: True embeds anew. By default that happens if the model or a setting has changed.
        workers, cluster: Processes, here or on the Dask scheduler at `cluster`.

    Example:
        demoreel.embed("data/arm", "siglip", every=15)
    """
    chosen, pool = writable(store), Workers(workers, cluster)
    column, every = camera_of(chosen.spec, camera), whole("every", every, 1)
    embedder = Embedder.of(model, size, max(sides(column.shape)), device)
    how = {"camera": column.name, "every": every, "size": embedder.side, "weights": embedder.digest}
    settings = tuple((how | {"model": embedder.name}).items())
    recipe = Recipe(name, "embed", digest_of(how), at=0, settings=settings)  # type: ignore[arg-type]
    function = partial(_vectors_of, embedder, column.name, every)
    return compute_layer(chosen, recipe, function, replace, pool, progress)


def _vectors_of(embedder: Embedder, key: str, every: int, episode: Episode) -> NDArray[np.float16]:
    """A row for each observation. Where the frame is absent, it is NaN."""
    rows = range(0, episode.observation_count, every)
    frames, batches = frames_of(episode, key, rows), []
    while batch := list(islice(frames, _BATCH)):
        batches.append(embedder.pictures(batch).astype(np.float16))
    vectors = np.concatenate(batches)
    vectors[~episode.present(key)[::every]] = np.nan
    return vectors[np.arange(episode.observation_count) // every]
