"""Writes an episode as an mp4, with the controls drawn over it."""

import math
import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from demoreel.dataset.cursor import Cursor
from demoreel.dataset.formats.exporting.copied_video import CopiedMp4, Copy
from demoreel.dataset.formats.exporting.mp4_file import Mp4File, frame_rate, with_even_sides
from demoreel.dataset.storage.disk import new_id
from demoreel.replay.video.overlay import Legend, draw_overlay
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.pictures import as_rgb, channel_axis
from demoreel.schemas.schemes import Scheme
from demoreel.schemas.spec import Spec

_LEAST_SIDE = 480  # Smaller frames are enlarged, so that the overlay can be read.


def write_video(
    episode: Episode,
    path: str | os.PathLike[str],
    *,
    key: str | None = None,
    fps: float | None = None,
) -> Path:
    """Write an episode as an mp4 that shows who acted, and what they did, over each frame.

    The file appears only when it is complete. The function returns its path.

    Args:
        episode: The episode.
        path: Where to write the mp4.
        key: The image column to show. The default is the first.
        fps: Frames a second. The default plays the episode at the game's own speed.

    Example:
        demoreel.write_video(demoreel.open("data/wood")[0], "episode.mp4")
    """
    cameras, rate = cameras_of(episode.spec), frame_rate(episode, fps)
    if key is not None and key not in cameras:
        raise InputError(f"{key!r} is no image column. {choices(key, cameras)}")
    target = Path(path).expanduser()
    draft = target.with_name(f".{new_id()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        film(episode, key or cameras[0], draft, rate)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}. Give another path.") from error
    finally:
        if draft.exists():
            draft.unlink()
    return target


def cameras_of(spec: Spec) -> list[str]:
    """Return the columns that hold pictures, and then the columns that hold stacks of them."""
    observed = [c for c in spec.with_role("observation") if c.type == "uint8"]
    stacks = [c.name for c in observed if len(c.shape) > 3 and channel_axis(c.shape)]
    if not (cameras := [column.name for column in observed if column.is_image] + stacks):
        remedy = (
            "Draw them with `demoreel render STORE DEST`"
            if spec.omitted
            else "To record some, wrap the env in gymnasium.wrappers.AddRenderObservation"
        )
        raise InputError(f"These episodes have no images. {remedy}.")
    return cameras


def film(episode: Episode, key: str, path: Path, rate: Fraction, plain: bool = False) -> None:
    """Write the video. A `plain` video has no overlay, so stored packets can be copied into it."""
    if plain and (copy := Copy.of([episode], episode.spec.column(key), with_final=True)):
        with CopiedMp4(path, rate, copy) as copied:
            copied.add(episode, episode.observation_count)
        return
    with Mp4File(path, rate, crf="20") as video:
        for picture in _plain_pictures(episode, key) if plain else _pictures(episode, key):
            video.add(np.asarray(picture))


def _plain_pictures(episode: Episode, key: str) -> Iterator[NDArray[np.uint8]]:
    stored = Cursor(episode)
    for step in range(episode.observation_count):
        rgb = as_rgb(_newest(stored[key, step]))
        yield with_even_sides(rgb)


def _pictures(episode: Episode, key: str) -> Iterator[Image.Image]:
    stored, total, has_rewards = Cursor(episode), 0.0, episode.total_reward is not None
    for step in range(episode.observation_count):
        picture = _enlarged(as_rgb(_newest(stored[key, step])))
        progress = f"step {step} of {len(episode)}" + f",  return {total:.4g}" * has_rewards
        if step < len(episode):
            source, done = stored["control_source", step] or "", _done(stored, step)
            source = "model" if episode._labelled["model"][step] else source
            commands = "; ".join(map(str, stored["commands", step] or ()))
            caption = (
                "No frame here" if stored.get(key, step) is None else stored["caption", step] or ""
            )
            legend = Legend(source, progress, done, ascii(commands[:40])[1:-1], caption)
            total += stored["rewards", step]
        else:
            legend = Legend("end", progress, "success" if episode.success else episode.end_reason)
        draw_overlay(picture, legend)
        yield picture


def _newest(frame: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return the newest picture of a stack.

    Four leading channels count as a stack of grey pictures.
    """
    frame = np.asarray(frame[(-1,) * (frame.ndim - 3)])
    return frame[-1:] if channel_axis(frame.shape) == -3 and len(frame) == 4 else frame


def _enlarged(rgb: NDArray[np.uint8]) -> Image.Image:
    height, width = rgb.shape[:2]
    scale = max(1, min(math.ceil(_LEAST_SIDE / min(height, width)), 4096 // max(height, width)))
    picture = Image.fromarray(rgb).resize((width * scale, height * scale), Image.Resampling.NEAREST)
    # H.264 needs even sides. Cropping past the edge pads with black.
    even = [max(side + side % 2, _LEAST_SIDE) for side in picture.size]
    return picture.crop((0, 0, even[0], even[1]))


def _done(stored: Cursor, step: int) -> str | tuple[Scheme, NDArray[Any]]:
    spec = stored.episode.spec
    stream = "label" if stored.episode._labelled["model"][step] else "executed"
    if stored.episode.lacks_actions and stream == "executed":
        return "no action"
    values = [stored[column.name, step] for column in spec.controls_of(stream)]
    if spec.scheme and spec.scheme.turns:
        return spec.scheme, values[0]
    return "action " + "  ".join(map(_briefly, values))[:60]


def _briefly(value: Any) -> str:
    if isinstance(value, str):
        return ascii(value[:60])
    return " ".join(f"{number:.3g}" for number in np.ravel(value)[:16].tolist())
