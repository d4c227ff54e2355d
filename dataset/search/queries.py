"""Parses search queries, and turns them into vectors."""

import os
import re
import reprlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from demoreel.dataset.annotation.cameras import Pixels
from demoreel.dataset.annotation.embedding.embedders import MODELS, MOST_SIDE, QUICK, Embedder
from demoreel.dataset.search.index import Floats, Index
from demoreel.dataset.store import Store
from demoreel.schemas.arguments import whole
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, describe
from demoreel.schemas.pictures import as_rgb, is_image
from demoreel.schemas.stretches import Stretch

Model = str | os.PathLike[str] | None

MOMENT = re.compile(r"\s*([0-9a-f]+)\s*:\s*([0-9]{1,12})\s*(?::\s*([0-9]{1,12})\s*)?")
_MOST_CHARACTERS = 10_000


def stretch_in(store: Store, like: Any) -> Stretch | None:
    """Parse a query as a stretch of an episode. Return None if it must be a picture instead."""
    if isinstance(like, str) and (found := MOMENT.fullmatch(like)):
        like = found[1], *(int(step) for step in found.groups()[1:] if step)
    if not (isinstance(like, tuple) and len(like) in (2, 3)):
        return like if isinstance(like, Stretch) else None
    episode = like[0] if isinstance(like[0], Episode) else store._with_dropped()[str(like[0])]
    if len(like) == 3:
        return Stretch(episode, like[1], like[2])
    which = f"The step of episode {episode.id}, which has {len(episode):,} steps,"
    step = min(whole(which, like[1], 0, len(episode)), len(episode) - 1)
    return Stretch(episode, step, step + 1)


def rows_of(stretch: Stretch, index: Index) -> range:
    """Return the rows of the index that lie nearest to a stretch."""
    key, number = index.recipe.name, index.numbers.get(stretch.episode.id)
    if number is not None:
        own = range(*index.bounds[number : number + 2])
        start, stop = np.array(stretch.recorded) - index.first_steps[number]
        if start >= 0 and stop <= len(own) * index.every:
            first = min(round(start / index.every), len(own) - 1)
            last = max((stop - 1) // index.every, first)
            if index.scales[(rows := own[first : last + 1])].any():
                return rows
    raise InputError(
        f"Those steps of episode {stretch.episode.id} have no {key}. Embed that episode too, or "
        "choose steps at which its camera has frames."
    )


def picture_vector(like: Any, index: Index, model: Model) -> Floats:
    picture = _picture(like)
    return _embedder(index, model).pictures([picture])


def sentence_vector(text: Any, index: Index, model: Model) -> Floats:
    if not (isinstance(text, str) and 0 < len(text.strip()) <= _MOST_CHARACTERS):
        raise InputError(f"Give a sentence to look for, not {reprlib.repr(text)}.")
    if not (embedder := _embedder(index, model)).knows_text:
        raise InputError(
            f"{index.recipe.name} was made with {embedder.name}, which knows no words. To search "
            "by text, run: demoreel annotate STORE embedding --model siglip"
        )
    return embedder.sentence(text.strip().encode(errors="replace").decode())[None]


def _embedder(index: Index, model: Model) -> Embedder:
    """Load the embedder that made the index. Vectors from another model are not comparable."""
    recipe = index.recipe
    if (name := recipe.setting("model")) is None:
        raise InputError(
            f"{recipe.name} was made by {recipe.by}, which cannot embed a picture or a sentence "
            "here. Search for a moment, as ID:STEP."
        )
    if model is None and not _may_load(str(name)):
        raise InputError(
            f"{recipe.name} was made with the model {name}, which is not on this machine. To "
            "download it, or to say where it is, give it as the model."
        )
    embedder = Embedder.of(model or str(name), None, 0, None)
    if embedder.digest != recipe.setting("weights"):
        raise InputError(
            f"{embedder.name} does not have the weights that made {recipe.name}. Give the model "
            "that has, or embed the store again."
        )
    return replace(embedder, side=whole("Its size", recipe.setting("size"), 0, MOST_SIDE))


def _may_load(name: str) -> bool:
    """Say whether a model is built in or already here. A store must not choose a download."""
    from huggingface_hub import try_to_load_from_cache

    if name in (QUICK, *MODELS.values()) or os.path.isdir(name):  # noqa: PTH112  (never raises)
        return True
    try:
        return isinstance(try_to_load_from_cache(name, "config.json"), str)
    except ValueError:  # It is not a valid name of a repository.
        return False


def _picture(like: Any) -> Pixels:
    if isinstance(like, np.ndarray) and is_image(like.shape, like.dtype):
        return as_rgb(like)
    if isinstance(like, Image.Image):
        return np.asarray(like.convert("RGB"))
    if not isinstance(like, str | os.PathLike) or not os.path.exists(os.path.expanduser(like)):  # noqa: PTH110, PTH111  (never raise)
        raise InputError(
            f"{reprlib.repr(like)} is no picture file, 8-bit picture or moment. A moment is "
            "ID:STEP or ID:START:STOP. Give a sentence as the text."
        )
    try:
        with Image.open(Path(like).expanduser()) as image:
            return _picture(ImageOps.exif_transpose(image))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(
            f"{like} cannot be read as a picture ({describe(error)}). Save it as PNG or JPEG."
        ) from error
