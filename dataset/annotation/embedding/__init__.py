"""Embeds a camera's frames, as a layer that can be searched and trained on."""

import os
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.annotation.cameras import frames_of
from demoreel.dataset.annotation.computing import (
    Annotation,
    compute_layer,
    model_recipe,
    require_own,
    writable,
)
from demoreel.dataset.annotation.embedding.embedders import Embedder
from demoreel.dataset.jobs import Workers
from demoreel.dataset.store import Source
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.cameras import camera_of
from demoreel.schemas.episode import Episode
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
        every: With 10, every tenth frame is embedded. The steps between repeat the last vector.
        camera: The column of photos. By default the first.
        name: The name of the new column.
        size: For DINOv2, frames are resized to this many pixels a side. By default it is 224, or
            112 for small frames.
        device: Such as "cpu" or "cuda:1". By default a GPU, where there is one.
        replace: True embeds anew. By default that happens if the model or a setting has changed.
        workers, cluster: Processes, here or on the Dask scheduler at `cluster`.

    Example:
        demoreel.embed("data/arm", "siglip", every=15)
    """
    chosen, pool = writable(store), Workers(workers, cluster)
    column, every = camera_of(chosen.spec, camera), whole("every", every, 1)
    embedder = Embedder.of(model, size, max(sides(column.shape)), device)
    how: dict[str, Any] = {
        "camera": column.name,
        "every": every,
        "size": embedder.side,
        "weights": embedder.digest,
    }
    recipe = model_recipe(name, "embed", embedder.name, how)
    require_own(chosen, [recipe], replace)
    function = partial(_vectors_of, embedder, column.name, every)
    return compute_layer(chosen, recipe, function, replace, pool, progress)


def _vectors_of(embedder: Embedder, key: str, every: int, episode: Episode) -> NDArray[np.float16]:
    """The first frame that is there stands for each block of `every` rows. With none, it is NaN."""
    rows = np.flatnonzero(episode.present(key))
    blocks, firsts = np.unique(rows // every, return_index=True)
    # With no frame at all, a black one shows how long the vectors are.
    frames, batches = frames_of(episode, key, rows[firsts].tolist() or [0]), []
    while batch := list(islice(frames, _BATCH)):
        batches.append(embedder.pictures(batch))
    count = episode.observation_count
    vectors = np.full((count // every + 1, batches[0].shape[1]), np.nan, np.float16)
    vectors[blocks] = np.concatenate(batches)[: len(blocks)]
    return vectors[np.arange(count) // every]
