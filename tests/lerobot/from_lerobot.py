"""Imports what the real LeRobot writes. `run tests/lerobot/from_lerobot.py` installs it first."""

import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest

import demoreel
from machine import PROJECT
from recordings import BARS, bars, numbered, numbers_in

PEERS = PROJECT / ".venv-peers"
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
LENGTHS = [7, 45, 2, 12]
CAMERA = {"shape": (64, 128, 3), "names": ["height", "width", "channels"]}
FEATURES = {
    "observation.images.top": {"dtype": "video", **CAMERA},
    "observation.images.bars": {"dtype": "video", **CAMERA},
    "observation.images.wrist": {"dtype": "image", **CAMERA},
    "observation.state": {"dtype": "float32", "shape": (2,), "names": ["x", "y"]},
    "observation.grid": {"dtype": "float32", "shape": (2, 3), "names": None},
    "action": {"dtype": "float32", "shape": (2,), "names": None},
    "next.reward": {"dtype": "float32", "shape": (1,), "names": None},
    "remark": {"dtype": "string", "shape": (1,), "names": None},
}


def frame(number, step):
    return {
        "observation.images.top": numbered(number, (128, 64)),
        "observation.images.bars": bars((128, 64)),
        "observation.images.wrist": numbered(number, (128, 64)),
        "observation.state": np.float32([number, 0.1]),
        "observation.grid": np.arange(6, dtype=np.float32).reshape(2, 3),
        "action": np.float32([number * 3, -0.1]),
        "next.reward": np.float32([step]),
        "remark": f"n° {number}",
        "task": "reach" if step < 10 else "grasp",
    }


def write(release, tmp_path, features, episodes):
    ahead = PEERS / "lerobot-v2.1" if release == "0.3.3" else ""
    done = subprocess.run(
        [PEERS / "bin/python", Path(__file__).with_name("writer.py")],
        input=pickle.dumps((release, str(tmp_path / "robot"), features, episodes)),
        env=os.environ | OFFLINE | {"PYTHONPATH": str(ahead), "HF_HOME": str(tmp_path / "hf")},
        capture_output=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("release", ["0.7.1", "0.3.3"])
def test_what_lerobot_writes_imports(release, tmp_path, path):
    numbers = np.split(np.arange(sum(LENGTHS)), np.cumsum(LENGTHS)[:-1])
    episodes = [[frame(int(n), step) for step, n in enumerate(own)] for own in numbers]
    write(release, tmp_path, FEATURES, episodes)
    assert demoreel.import_episodes(tmp_path / "robot", path).skipped == []
    for episode, own in zip(demoreel.open(path), numbers, strict=True):
        assert numbers_in(episode["obs_top"]) == numbers_in(episode["obs_wrist"]) == own.tolist()
        assert episode["obs_state"][:, 0].tolist() == own.tolist()
        assert episode["label_controls"][:, 0].tolist() == (own * 3).tolist()
        assert episode["obs_grid"][0].tolist() == [[0, 1, 2], [3, 4, 5]]
        assert episode["rewards"].tolist() == list(range(len(own)))
        assert episode["info"][0]["remark"] == f"n° {own[0]}"
        assert episode["caption"][-1] == ("grasp" if len(own) > 10 else None)
        assert abs(episode["obs_bars"][0, 32, 8::16] - BARS).max() <= 6


@pytest.mark.parametrize("kind", ["image", "video"])
def test_the_depth_that_lerobot_writes_imports(kind, tmp_path, path):
    depth = np.linspace(0.3, 3, 64 * 128, dtype=np.float32).reshape(64, 128, 1)
    feature = {**CAMERA, "dtype": kind, "shape": depth.shape, "info": {"is_depth_map": True}}
    features = {"observation.images.depth": feature, "action": FEATURES["action"]}
    row = {"observation.images.depth": depth, "action": np.float32([1, 2]), "task": "look"}
    write("0.7.1", tmp_path, features, [[dict(row) for _ in range(3)]])
    assert demoreel.import_episodes(tmp_path / "robot", path).skipped == []
    found = demoreel.open(path)[0]["obs_depth"][1]
    np.testing.assert_allclose(found, depth[..., 0], rtol=0.005 * (kind == "video"))
