"""Tiny videos whose pictures show what was done, for inverse models."""

from fractions import Fraction

import gymnasium as gym
import numpy as np
from PIL import Image

import demoreel
from demoreel.dataset.formats.exporting.mp4_file import Mp4File

SIDE = 32
PAN = gym.spaces.Dict({"lamp": gym.spaces.Discrete(3), "pan": gym.spaces.Box(-3, 3, (2,))})


def panned(seed, steps=40, side=SIDE, split=1):
    """A view slides over a texture, and a lamp tints the next frame. `split` cuts each step up."""
    rng, scale = np.random.default_rng(seed), 8
    texture = Image.fromarray(rng.integers(40, 180, (64, 64), np.uint8))
    texture = texture.resize((256 * scale // 2,) * 2, Image.Resampling.BICUBIC).convert("RGB")
    pan = rng.uniform(-2, 2, (steps, 2)).astype(np.float32)
    lamp = rng.integers(3, size=steps // 2 + 1).repeat(2)[:steps]
    places = 112 + np.cumsum([[0, 0], *pan.repeat(split, 0) / split], axis=0)
    tints = np.array([[0, 0, 0], [60, 0, 0], [0, 0, 30]], np.uint8)[[0, *lamp.repeat(split)]]
    boxes = (np.array([x, y, x + SIDE, y + SIDE]) * scale / 2 for x, y in places)
    frames = [texture.resize((side, side), Image.Resampling.BILINEAR, tuple(box)) for box in boxes]
    return np.stack(frames) + tints[:, None, None], {"lamp": lamp, "pan": pan}


def write_panned(path, seeds):
    with demoreel.Writer(path, fps=10, action_space=PAN) as writer:
        for frames, actions in map(panned, seeds):
            writer.add({"rgb": frames}, actions)
    return path


def write_mp4(path, frames, fps=10):
    path.parent.mkdir(exist_ok=True)
    with Mp4File(path, Fraction(fps), crf="18") as video:
        for frame in frames:
            video.add(frame)
    return path


def counting(count, side=16):
    """Frame n has the brightness n, so that a test's model can tell which frames it was given."""
    return np.arange(count, dtype=np.uint8)[:, None, None, None] * np.ones(
        (side, side, 3), np.uint8
    )


def write_counting(path, *counts, fps=20, **options):
    with demoreel.Writer(path, fps=fps, **options) as writer:
        return [writer.add({"rgb": counting(count)}) for count in counts]
