"""Collect, load, replay and export, each in a process of its own."""

import os
import pickle
import subprocess

import numpy as np
import pytest

import demoreel
from exports import assert_lerobot_rows, card_example
from machine import PROJECT, run_process

NAMES = [
    "eef_x",
    "eef_y",
    "eef_z",
    "eef_roll",
    "eef_pitch",
    "eef_yaw",
    "gripper",
    "base_x",
    "base_y",
    "base_yaw",
    "torso",
    "base_mode",
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("robosuite") / "store"
    arguments = ["task=Lift,Stack", "camera_name=agentview,robot0_eye_in_hand"]
    arguments += ["observation_width=64", "observation_height=48"]
    env = ["--env", "demoreel/Robosuite-v0", *(f"--env-arg={each}" for each in arguments)]
    done = run_process("collect", path, *env, "--policy", "expert", "--episodes", 2, "--seed", 0)
    assert "robosuite WARNING" not in done.stderr
    return demoreel.open(path)


def test_episodes_have_their_text_outcome_names_and_tokens(store):
    assert [(episode.task, episode.success) for episode in store] == [
        ("lift the cube", True),
        ("stack the red cube on the green cube", True),
    ]
    assert list(store.spec.action_names) == NAMES
    episode = store[0]
    assert [info["is_success"] for info in episode["info"]] == [False] * len(episode) + [True]
    controls = episode["executed_controls"]
    np.testing.assert_allclose(episode["executed_actions"] / 127 - 1, controls, atol=1 / 254 + 1e-6)
    assert len(np.unique(controls[:, 0])) > len(episode) / 2


def test_windows_load(store):
    keys = ["obs_pixels_camera1", "obs_agent_pos", "label_controls", "label_actions"]
    sample = demoreel.WindowDataset(store, window=4, keys=keys)[3]
    assert [sample[key].shape for key in keys] == [(4, 48, 64, 3), (4, 16), (4, 12), (4, 12)]
    np.testing.assert_array_equal(sample[keys[0]], store[0][keys[0]][3:7])


@pytest.mark.parametrize("options", [[], ["--no-frames"]])
def test_another_process_replays_exactly(store, options):
    assert "2 exact" in run_process("replay", store.path, *options).stdout


def test_the_real_lerobot_opens_an_export(store, tmp_path):
    out = tmp_path / "export"
    run_process("export", store.path, out, "--format", "lerobot")

    def ask(function):
        done = subprocess.run(
            [PROJECT / ".venv-peers/bin/python", PROJECT / "tests/lerobot/reader.py"],
            input=pickle.dumps(("0.4.4", card_example(out), function, ())),
            env=os.environ | {"PYTHONPATH": "", "HF_HOME": str(tmp_path / "hf")},
            cwd=tmp_path,
            capture_output=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr.decode()
        return pickle.loads(done.stdout)

    assert_lerobot_rows(ask("rows"), store, out)
    fps, features = ask("described")
    assert (fps, features["action"]["names"]) == (20, NAMES)
    assert features["observation.state"]["shape"] == (16,)
