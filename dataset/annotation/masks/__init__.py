"""Tracks the objects that people have clicked, into a layer of masks."""

import os
from functools import partial
from typing import TYPE_CHECKING, Any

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
from demoreel.dataset.annotation.masks.prompts import Prompt, prompts_of
from demoreel.dataset.annotation.pretrained import ModelError, Pretrained
from demoreel.dataset.fetching import fetched
from demoreel.dataset.jobs import Workers
from demoreel.dataset.storage.caches import digest_of
from demoreel.dataset.store import Source, Store
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.cameras import camera_of
from demoreel.schemas.clicks import MASK_MODEL
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError
from demoreel.schemas.pictures import sides
from demoreel.schemas.places import STEPS

if TYPE_CHECKING:
    from demoreel.dataset.annotation.masks.sam import Tracker

SIDE = 512

_LOST_STEPS = 40  # Tracking stops when a goal has been out of sight for this many steps.


def track_objects(
    store: Source,
    model: str | os.PathLike[str] = MASK_MODEL,
    *,
    camera: str | None = None,
    name: str = "masks",
    size: int = SIDE,
    device: str | None = None,
    replace: bool | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = iter,
) -> Annotation:
    """Add a column of masks, by following each clicked object from frame to frame with SAM 2.

    The objects are those that were clicked as goals on the play page, clicked on the review page,
    or given to `Curator.mark_object`. A pixel of a mask is 0, or the number of its object, counted
    from 1 in each episode. An episode with no click gets no masks. A second run does only the
    episodes whose clicks have changed.

    Args:
        store: A store, a view of a store, or some episodes.
        model: The folder or the Hugging Face name of a SAM 2 or SAM 2.1 model.
        camera: The column of photos that was clicked. The default is the first camera.
        name: The name of the new column.
        size: The side, in pixels, to which frames are resized for the model. It is a multiple of
            128, from 256 to 1024. A larger size gives finer masks, but is far slower.
        device: Where the model runs, such as "cpu" or "cuda:1". The default is a GPU, if any.
        replace: True tracks every object again, and False keeps existing masks.
        workers: How many processes share the work.
        cluster: The address of a Dask scheduler on which to run the workers.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        # Needs the `models` extra, and downloads the model.
        episode = demoreel.open("data/wood")[0]
        demoreel.Curator("data/wood").mark_object(episode, 20, [(0.5, 0.5)], stop=40)
        demoreel.track_objects("data/wood")
        masked = demoreel.open("data/wood").where("'masks' in layers")
    """
    chosen, pool = writable(store), Workers(workers, cluster)
    column = camera_of(chosen.spec, camera)
    bases, damaged = _bases(chosen, name, column.name, progress)
    if not bases:
        raise InputError(
            f"No object has been clicked in {column.name}. Run `demoreel view`, press M and click "
            "one, or press G on the play page."
        )
    tracker = tracker_of(model, size, device)
    how: dict[str, Any] = {"camera": column.name, "size": size, "weights": tracker.model.digest}
    recipe = model_recipe(name, "track_objects", tracker.model.name, how, "labels")
    require_own(chosen, [recipe], replace)
    function = partial(_masks_of, tracker, column)
    done = compute_layer(chosen.select(bases), recipe, function, replace, pool, progress, bases)
    done.skipped += damaged
    return done


def tracker_of(model: str | os.PathLike[str], side: int, device: str | None) -> "Tracker":
    if whole("size", side, 256, 1024) % 128:
        raise InputError(f"size must be a multiple of 128, such as 512 or 1024, not {side}.")
    found = Pretrained.named(model)
    if (kind := found.settings().get("model_type")) != "sam2_video":
        raise ModelError(f"{found.name} is a {kind} model. Give a SAM 2, such as {MASK_MODEL}.")
    from demoreel.dataset.annotation.masks.sam import Tracker  # This imports torch.

    return Tracker(found, side, device)


def _bases(
    store: Store, name: str, camera: str, progress: Progress
) -> tuple[dict[str, str], list[str]]:
    """Hash the clicks of each episode that has or had any. Also list the damaged episodes."""
    bases, damaged = {}, []
    for episode in fetched((store[at] for at in progress(range(len(store)))), [STEPS]):
        try:
            prompts = prompts_of(episode, camera)
        except DamageError as error:
            damaged.append(str(error))
            continue
        had = episode.layers.get(name)
        if prompts or (had and had.recipe.setting("camera") == camera):
            bases[episode.id] = digest_of([(p.step, p.rows, p.points) for p in prompts])
    return bases, damaged


def _masks_of(tracker: "Tracker", camera: Column, episode: Episode) -> NDArray[np.uint8]:
    """Track an episode's objects. Rows that stay zero take no memory, so length costs little."""
    masks = np.zeros((episode.observation_count, *sides(camera.shape)), np.uint8)
    shown = range(episode.offset, episode.offset + len(masks))
    for at, prompt in enumerate(prompts_of(episode, camera.name)):
        start, stop = max(prompt.rows.start, shown.start), min(prompt.rows.stop, shown.stop)
        if start >= stop:
            continue
        # A trim may hide the click itself, and tracking still starts there.
        paint = partial(_paint, masks, at % 255 + 1, tracker, episode, camera.name, prompt)
        if prompt.step < stop:
            paint(range(prompt.step, stop))
        if prompt.step > start:
            paint(range(prompt.step, start - 1, -1))
    return masks


def _paint(
    masks: NDArray[np.uint8],
    number: int,
    tracker: "Tracker",
    episode: Episode,
    camera: str,
    prompt: Prompt,
    rows: range,
) -> None:
    frames, unseen = frames_of(episode.untrimmed, camera, rows), 0
    for row, mask in zip(rows, tracker.masks(frames, prompt.points, prompt.outline), strict=True):
        if 0 <= row - episode.offset < len(masks):
            masks[row - episode.offset][mask] = number
        unseen = 0 if mask.any() else unseen + 1
        if prompt.is_goal and unseen == _LOST_STEPS:
            return
