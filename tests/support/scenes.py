"""Episodes whose frames show named scenes, for searching."""

import numpy as np

import demoreel
from models import disc

SCENES = {
    "r": disc(0.3, 0.3, (220, 30, 30), 0.25, 32)[0],
    "g": disc(0.7, 0.3, (30, 200, 30), 0.25, 32)[0],
    "b": disc(0.3, 0.7, (30, 30, 220), 0.25, 32)[0],
    "y": disc(0.7, 0.7, (230, 220, 30), 0.25, 32)[0],
    ".": disc(0.5, 0.5, radius=0, side=32)[0],
}


def film_scenes(path, *scripts, every=2):
    """A letter lasts four steps, and a space is an absent frame. Gives the embedded store."""
    rng = np.random.default_rng(0)
    with demoreel.Writer(path) as writer:
        for script in scripts:
            frames = [
                None
                if letter == " "
                else SCENES[letter] + rng.integers(0, 6, (32, 32, 3), np.uint8)
                for letter in script
                for _ in range(4)
            ]
            writer.add({"rgb": frames}, np.arange(len(frames), dtype=np.float32)[:, None])
    demoreel.embed(path, "quick", every=every)
    return demoreel.open(path)
