"""Tests that need the real LeRobot. `run`, beside this file, installs it and runs them."""

import os
import pickle
import subprocess
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from envs import PictureEnv, picture
from exports import assert_lerobot_rows, card_example, curated, wood, zoo
from machine import PROJECT, public_data

PEERS = PROJECT / ".venv-peers"
RELEASES = {"v3.0": "0.7.1", "v2.1": "0.3.3"}
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}

pytestmark = pytest.mark.parametrize("version", RELEASES)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out é"


@pytest.fixture
def ask(version, out):
    """Runs the card's example in LeRobot's environment, and then a function of reader.py."""

    def ask(function, *arguments):
        ahead = PEERS / "lerobot-v2.1" if version == "v2.1" else ""
        own = {"PYTHONPATH": str(ahead), "HF_HOME": str(out.parent / "hf")}
        done = subprocess.run(
            [PEERS / "bin/python", Path(__file__).with_name("reader.py")],
            input=pickle.dumps((RELEASES[version], card_example(out), function, arguments)),
            env=os.environ | OFFLINE | own,
            cwd=out.parent,
            capture_output=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr.decode()
        return pickle.loads(done.stdout)

    return ask


@pytest.mark.parametrize(
    ("make", "frames", "options"),
    [
        (zoo, "lossless", {}),
        (curated, "jpeg", {"images": True}),
        (curated, "video", {"fps": 20 / 3}),
        (wood, "jpeg", {}),
        (wood, "none", {}),
    ],
)
def test_lerobot_reads_back_every_step(path, out, ask, version, make, frames, options):
    store = make(path, frames)
    demoreel.export_episodes(store, out, "lerobot", lerobot_version=version, **options)
    assert_lerobot_rows(ask("rows"), store, out)


def test_an_env_with_no_pictures_and_one_discrete_action(path, out, ask, version):
    demoreel.collect_episodes(gym.make("CartPole-v1"), path, policy="random", episodes=3, seed=0)
    demoreel.export_episodes(path, out, "lerobot", lerobot_version=version, fps=50)
    assert_lerobot_rows(ask("rows"), demoreel.open(path), out)


def test_the_cards_example_reads_the_training_split_alone(path, out, ask, version):
    env = PictureEnv(3, rgb=(16, 16, 3))
    demoreel.collect_episodes(env, path, policy="random", episodes=24, seed=0)
    demoreel.export_episodes(path, out, "lerobot", lerobot_version=version, validation=0.5)
    assert_lerobot_rows(ask("rows"), demoreel.open(path).split(0.5)[0], out)


def test_a_trainer_gets_its_features_statistics_and_batches_of_windows(path, out, ask, version):
    store = wood(path)
    demoreel.export_episodes(store, out, "lerobot", lerobot_version=version)
    features, stats, batch = ask("training")
    camera = "observation.images.rgb"
    assert features == {camera: (3, 32, 48), "observation.state": (92,), "action": (16,)}
    actions = np.concatenate([episode["label_controls"] for episode in store], dtype=float)
    np.testing.assert_allclose(stats["action"]["mean"], actions.mean(axis=0), atol=1e-9)
    np.testing.assert_allclose(stats["action"]["std"], actions.std(axis=0), atol=1e-9)
    pixels = np.concatenate([episode["obs_rgb"][:-1] for episode in store]).reshape(-1, 3, 1, 1)
    np.testing.assert_allclose(stats[camera]["std"], pixels.std(axis=0) / 255, atol=1e-9)
    np.testing.assert_array_equal(batch["action"][2], actions[2:5])
    assert batch["action_is_pad"][10].tolist() == [False, False, True]


def test_lerobots_own_tool_merges_exports(path, out, ask, version):
    if version == "v2.1":
        pytest.skip("that release has no such tool")
    store = wood(path)
    demoreel.export_episodes(store, out, "lerobot")
    assert_lerobot_rows(ask("merged"), [*store, *store], out)


class ColourBars(PictureEnv):
    BARS = np.uint8([[r, g, b] for r in (0, 255) for g in (0, 255) for b in (0, 255)])

    def step(self, action):
        _, *rest = super().step(action)
        return {"rgb": np.tile(self.BARS.repeat(160, axis=0), (720, 1, 1))}, *rest


def test_colours_survive_at_a_size_where_players_guess_another_matrix(path, out, ask, version):
    demoreel.collect_episodes(ColourBars(2, rgb=(720, 1280, 3)), path, policy="random")
    demoreel.export_episodes(path, out, "lerobot", lerobot_version=version)
    found = ask("rows")[1]["observation.images.rgb"][360, 80::160].astype(int)
    np.testing.assert_allclose(found, ColourBars.BARS, atol=3)


@pytest.mark.parametrize(("episodes", "length"), [(1, 7000), (14, 500)])
def test_frames_are_found_after_half_an_hour(path, out, ask, version, episodes, length):
    shape = (16, 16, 3)
    env = PictureEnv(length, rgb=shape)
    demoreel.collect_episodes(env, path, policy="random", episodes=episodes, seed=0)
    demoreel.export_episodes(path, out, "lerobot", lerobot_version=version, fps=3)
    for row in ask("rows", range(1, 7000, 13)):
        expected = picture(*divmod(row["index"], length), shape)
        assert np.abs(row["observation.images.rgb"].astype(int) - expected).mean() < 7


@pytest.mark.parametrize("name", ["lerobot-v30-g1", "lerobot-v20-groot", "footage"])
def test_real_video_whose_packets_were_copied(path, out, ask, version, name):
    demoreel.import_episodes(public_data(name), path, first=2)
    demoreel.export_episodes(store := demoreel.open(path), out, "lerobot", lerobot_version=version)
    (camera,) = (c.name for c in store.spec.with_role("observation") if c.is_image)
    steps = (0, 1, 77, len(store[1]) - 1)
    for step, row in zip(steps, ask("rows", [len(store[0]) + at for at in steps]), strict=True):
        (picture,) = (value for key, value in row.items() if "images" in key)
        assert abs(picture.astype(int) - store[1].array(camera, step, step + 1)[0]).mean() < 1
