"""The real pretrained models. Only this downloads them: the tests themselves stay offline."""

import os
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

_FETCH = "from demoreel.dataset.annotation.pretrained import *; print(Pretrained({!r}).folder)"


@cache
def downloaded(name):
    online = {key: value for key, value in os.environ.items() if key != "HF_HUB_OFFLINE"}
    words = [sys.executable, "-c", _FETCH.format(name)]
    done = subprocess.run(words, env=online, capture_output=True, text=True, timeout=900)
    if done.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(done.stderr[-500:])
    return name


def disc(x, y, colour=(220, 30, 30), radius=0.14, side=96):
    """A picture of a disc on a slope of grey, and the disc's mask. All is in shares of the side."""
    down, across = (np.indices((side, side)) + 0.5) / side
    mask = np.hypot(across - x, down - y) < radius
    ground = np.dstack([90 + 60 * down] * 3)
    return np.where(mask[..., None], colour, ground).astype(np.uint8), mask


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()
