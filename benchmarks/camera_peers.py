"""LeRobot and lerobot-lancedb, run by cameras.py in an environment of their own."""

import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

import av
import numpy as np
import torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot_lancedb import LanceDBDataset
from torch.utils.data import DataLoader

from harness import batch_size, rate_of, serve

CAMERA = "observation.images.rgb"


def encode(clips: list[str], root: str) -> None:
    """As LeRobot records: AV1, in groups of two frames."""
    with av.open(clips[0]) as container:
        shape = next(container.decode(video=0)).to_ndarray(format="rgb24").shape
    features = {
        CAMERA: {"dtype": "video", "shape": shape, "names": ["height", "width", "channels"]},
        "action": {"dtype": "float32", "shape": (2,), "names": None},
    }
    data = LeRobotDataset.create(
        "local/clips", 20, features, root, streaming_encoding=True, encoder_drop_on_full=False
    )
    for clip in clips:
        with av.open(clip) as container:
            for frame in container.decode(video=0):
                pixels = frame.to_ndarray(format="rgb24")
                data.add_frame({CAMERA: pixels, "action": np.zeros(2, "f4"), "task": "play"})
        data.save_episode()
    data.finalize()


def to_lance(root: str, out: str) -> None:
    program = Path(sys.executable).with_name("lerobot-lance-convert")
    subprocess.run([program, "--root", root, "--out", out], check=True, stdout=sys.stderr)


@cache
def _loader(root: str, is_lance: bool) -> Any:
    if is_lance:
        data = LanceDBDataset(root=root, return_uint8=True)
    else:
        data = LeRobotDataset("local/cameras", root, return_uint8=True)
    return DataLoader(data, batch_size(1), shuffle=True, drop_last=True)


def read(root: str, is_lance: bool) -> float:
    return rate_of(_loader(root, is_lance), batch_size(1))


if __name__ == "__main__":
    torch.set_num_threads(1)
    serve(encode, to_lance, read)
