"""Making stores, and knowing what they must hold."""

import json

import gymnasium as gym
import numpy as np

import demoreel
from demoreel.dataset.storage.checksums import checksum
from envs import stamp, stamped_action


def recorder(path, **env_args):
    return demoreel.Recorder(gym.make("tests/Stamp-v0", **env_args), path)


def play(env, seed, steps=None):
    """To the end of the episode, or for so many steps."""
    env.reset(seed=seed)
    step, done = 0, False
    while not done and step != steps:
        done = any(env.step(stamped_action(seed, step))[2:4])
        step += 1


def record(path, seeds, **env_args):
    with recorder(path, **env_args) as env:
        for seed in seeds:
            play(env, seed)
    return demoreel.open(path)


def assert_stamped(episode):
    """Every frame is its own step's, and is paired with that step's action."""
    frames, rows = episode["obs_rgb"], range(episode.offset, episode.offset + len(episode) + 1)
    expected = [stamp(episode.seed, step, frames.shape[1:]) for step in rows]
    np.testing.assert_array_equal(frames, expected)
    np.testing.assert_array_equal(episode["obs_state"][:, 1], rows)
    actions = [stamped_action(episode.seed, step) for step in rows[:-1]]
    np.testing.assert_array_equal(episode["actions"], actions)
    np.testing.assert_array_equal(episode["executed_controls"], actions)


def assert_sound(path):
    result = demoreel.check(path)
    assert (result.problems, result.recoverable) == ([], [])
    store = demoreel.open(path)
    assert len({episode.id for episode in store}) == len(store)
    for episode in store:
        assert_stamped(episode)
    return store


def assert_same(episodes, expected):
    """Their facts, and every value of every column."""
    assert list(episodes) == list(expected)
    for episode, wanted in zip(episodes, expected, strict=True):
        for key in wanted.keys():  # noqa: SIM118
            np.testing.assert_array_equal(episode[key], wanted[key], key)


def files_of(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def flip(file, at):
    data = bytearray(file.read_bytes())
    data[at] ^= 0x10
    file.write_bytes(data)


def forge(path, version, change):
    """Change a log entry as the author of a hostile store could, with a true checksum."""
    file = path / f"log/{version:012}.json"
    commit = json.loads(file.read_bytes())["commit"]
    change(commit)
    body = json.dumps(commit)
    file.write_text(f'{{"checksum":"{checksum(body.encode())}","commit":{body}}}')


def arrays(steps=5, seed=0, more=1):
    rng = np.random.default_rng(seed)
    seen = {
        "front": rng.integers(256, size=(steps + more, 16, 24, 3), dtype=np.uint8),
        "joints": rng.random((steps + more, 3), np.float32),
    }
    return seen, rng.random((steps, 2), np.float32)
