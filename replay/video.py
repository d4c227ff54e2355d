"""An episode as an mp4, with the controls drawn over it."""

import math
import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from demoreel.dataset.cursor import Cursor
from demoreel.dataset.disk import new_id
from demoreel.replay.overlay import Caption, draw_overlay
from demoreel.schemas.controls import Controls
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.minecraft import TICKS_PER_SECOND
from demoreel.schemas.pictures import as_rgb

_LEAST_SIDE = 480  # Smaller frames are enlarged, so that the overlay can be read.
_BT601, _LIMITED_RANGE = 6, 1  # What FFmpeg converts RGB to. Untagged, players would guess.


def write_video(
    episode: Episode,
    path: str | os.PathLike[str],
    *,
    key: str | None = None,
    fps: float | None = None,
) -> Path:
    """Write an mp4 of an episode, with who acted and what they did drawn over each frame.

    `key` names an image column, by default the first. The speed is the game's own unless `fps`
    is given. The file appears only when it is whole.
    """
    key = _image_column(episode, key)
    fps = TICKS_PER_SECOND / (episode.ticks_per_step or 1) if fps is None else fps
    if not 0.01 <= fps <= 1000:
        raise InputError(f"fps must be from 0.01 to 1000, not {fps}.")
    target = Path(path).expanduser()
    draft = target.with_name(f".{new_id()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _encode(_pictures(episode, key), draft, Fraction(fps).limit_denominator(1001))
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}. Give another path.") from error
    finally:
        if draft.exists():
            draft.unlink()
    return target


def _image_column(episode: Episode, key: str | None) -> str:
    images = [column.name for column in episode.spec.observed if column.is_image]
    if not images:
        raise InputError(
            "This episode has no images. To record some, wrap the env in "
            "gymnasium.wrappers.AddRenderObservation."
        )
    if key is not None and key not in images:
        raise InputError(f"{key!r} is no image column. {choices(key, images)}")
    return key or images[0]


def _pictures(episode: Episode, key: str) -> Iterator[Image.Image]:
    stored, total = Cursor(episode), 0.0
    for step in range(len(episode) + 1):
        picture = _enlarged(as_rgb(stored[key, step]))
        progress = f"step {step} of {len(episode)}    return {total:.4g}"
        if step < len(episode):
            source, done = stored["control_source", step], _done(stored, step)
            commands = "; ".join(map(str, stored["commands", step] or ()))
            caption = Caption(source, progress, done, ascii(commands[:40])[1:-1])
            total += stored["rewards", step]
        else:
            caption = Caption("end", progress, "success" if episode.success else episode.end_reason)
        draw_overlay(picture, caption)
        yield picture


def _enlarged(rgb: NDArray[np.uint8]) -> Image.Image:
    height, width = rgb.shape[:2]
    scale = max(1, min(math.ceil(_LEAST_SIDE / min(height, width)), 4096 // max(height, width)))
    picture = Image.fromarray(rgb).resize((width * scale, height * scale), Image.Resampling.NEAREST)
    # H.264 needs even sides. Cropping past the edge pads with black.
    even = [max(side + side % 2, _LEAST_SIDE) for side in picture.size]
    return picture.crop((0, 0, even[0], even[1]))


def _done(stored: Cursor, step: int) -> Controls | str:
    spec = stored.episode.spec
    values = [stored[leaf.column("executed_controls"), step] for leaf in spec.control_leaves]
    if spec.controls == "minecraft":
        return Controls.from_array(values[0])
    return "action " + "  ".join(map(_briefly, values))[:60]


def _briefly(value: Any) -> str:
    if isinstance(value, str):
        return ascii(value[:60])
    return " ".join(f"{number:.3g}" for number in np.ravel(value)[:16].tolist())


def _encode(pictures: Iterator[Image.Image], path: Path, rate: Fraction) -> None:
    # Given a file object, FFmpeg cannot mistake a path for a URL.
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate, {"crf": "20", "preset": "veryfast"})
        stream.pix_fmt = "yuv420p"
        stream.codec_context.colorspace = _BT601
        stream.codec_context.color_range = _LIMITED_RANGE
        for index, picture in enumerate(pictures):
            if not index:
                stream.width, stream.height = picture.size
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")))
        container.mux(stream.encode())
