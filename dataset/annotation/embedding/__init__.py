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
    """Add a column of vectors that describe what a camera sees, for `search` and for training.

    As with `annotate`, a second run does only the episodes that lack the column.

    Args:
        store: A store, a view of a store, or some episodes.
        model: "dinov2", "siglip" or "quick". SigLIP also lets you search by text, and "quick" needs
            no download. You can also give the folder or the Hugging Face name of any DINOv2,
            SigLIP or CLIP model.
        every: Embed one frame in this many. The steps between repeat the previous vector.
        camera: The column of photos to embed. The default is the first camera.
        name: The name of the new column.
        size: The side, in pixels, to which frames are resized for DINOv2. The default is 224, or
            112 for frames of up to 128 pixels a side.
        device: Where the model runs, such as "cpu" or "cuda:1". The default is a GPU, if any.
        replace: True embeds every episode again, and False keeps existing vectors. By default,
            episodes are embedded again if the model's weights or a setting have changed.
        workers: How many processes share the work.
        cluster: The address of a Dask scheduler on which to run the workers.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        demoreel.embed("data/wood", "quick", every=15)
        print(demoreel.open("data/wood")[0]["embedding"].shape)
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
    """Embed the first present frame of each block of `every` rows. A block with none gets NaN."""
    rows = np.flatnonzero(episode.present(key))
    blocks, firsts = np.unique(rows // every, return_index=True)
    # If the episode has no frame at all, embed a black frame to learn the vectors' length.
    frames, batches = frames_of(episode, key, rows[firsts].tolist() or [0]), []
    while batch := list(islice(frames, _BATCH)):
        batches.append(embedder.pictures(batch))
    count = episode.observation_count
    vectors = np.full((count // every + 1, batches[0].shape[1]), np.nan, np.float16)
    vectors[blocks] = np.concatenate(batches)[: len(blocks)]
    return vectors[np.arange(count) // every]
