import re

import gymnasium as gym
import nbclient
import nbformat
import numpy as np
import pytest
import zarr

import demoreel
from machine import PROJECT, example


def test_the_notebook_runs_shows_its_pictures_and_trains_a_policy_that_succeeds(tmp_path):
    notebook = nbformat.read(PROJECT / "examples/quickstart.ipynb", 4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [output.get("data", {}) for output in outputs]
    assert sum("image/png" in data for data in shown) == 3
    assert sum("<video" in data.get("text/html", "") for data in shown) == 2
    said = "".join(output.get("text", "") for output in outputs)
    assert int(re.search(r"succeeds in (\d+)%", said)[1]) >= 80


@pytest.fixture(scope="module")
def pushes(tmp_path_factory):
    """Random play in the real env, laid out as Diffusion Policy's data is."""
    env = gym.make("gym_pusht:gym_pusht/PushT-v0", obs_type="pixels")
    folder, steps = tmp_path_factory.mktemp("data") / "pusht.zarr", []
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(40):
        picture, *_, info = env.step(action := env.action_space.sample())
        steps.append((picture, [*info["pos_agent"], *info["block_pose"]], action))
    group = zarr.open_group(folder, zarr_format=2)
    for name, values in zip(("img", "state", "action"), zip(*steps, strict=True), strict=True):
        group[f"data/{name}"] = np.float32(values)
    group["meta/episode_ends"] = np.array([20, 40])
    return folder


@pytest.mark.parametrize("flags", [[], ["--pixels"]], ids=["state", "pixels"])
def test_a_tiny_pusht_imports_trains_and_plays_in_the_real_env(pushes, flags, tmp_path):
    said = example("pusht.py", pushes, "--folder", tmp_path, "--updates=30", "--episodes=1", *flags)
    assert 0 <= float(said[-2].split()[2]) <= 1
    assert said[-1].startswith("Success: 0.0%")
    normalizer = demoreel.Normalizer.load(next(tmp_path.glob("*.json")))
    assert ("obs_img" in normalizer.windows) == bool(flags)
