"""Stores that try every path of an export, and what their exports must hold."""

import json
import os
import signal

import gymnasium as gym
import numpy as np
from gymnasium import spaces

import demoreel
from demoreel.schemas.pictures import as_rgb
from demoreel.schemas.plain import from_plain
from demoreel.schemas.spaces import Text
from envs import picture

FORMATS = ["hf", "webdataset", "lerobot", "minari", "mp4"]
PICTURES = {
    "front": (32, 48, 3),
    "Wrist/Cam": (3, 20, 16),
    "odd": (17, 19, 3),
    "grey": (16, 18),
    "stack": (2, 16, 16, 3),
    "four": (4, 16, 16),
    "segmentation": (16, 16, 1),
}


class ZooEnv(gym.Env):
    """Has a part of every kind. Episode `seed` has 4 + seed % 3 steps."""

    def __init__(self):
        self._rest = spaces.Dict(
            depth=spaces.Box(0, 9, (16, 16), np.float32),
            depth_image=spaces.Box(0, 60_000, (4, 4), np.uint16),
            joints=spaces.Box(-1, 1, (3,), np.float64),
            one=spaces.Box(-1, 1, (1,), np.float16),
            deep=spaces.Box(-5, 5, (1, 2, 1, 2, 1, 2), np.int8),
            pair=spaces.Tuple([spaces.Discrete(5, start=-1), spaces.MultiBinary(2)]),
            lit=spaces.Box(0, 1, (2,), bool),
            order=spaces.Text(8, charset='ab é"\n'),
        )
        cameras = {key: spaces.Box(0, 255, shape, np.uint8) for key, shape in PICTURES.items()}
        self.observation_space = spaces.Dict({**cameras, **self._rest})
        self.action_space = spaces.Dict(
            arm=spaces.Box(-1, 1, (2,), np.float32),
            tools=spaces.Tuple([spaces.Discrete(3), spaces.MultiDiscrete([2, 4])]),
            say=spaces.Text(4),
        )

    def reset(self, *, seed=None, options=None):
        self._rest.seed(seed)
        self._seed, self._step = seed, -1
        return self.step(None)[0], {"began": True}

    def step(self, action):
        self._step += 1
        seen = {key: picture(self._seed, self._step, shape) for key, shape in PICTURES.items()}
        info = {"events": [{"at": self._step}], "pair": (1, float("inf"))}
        done = self._step == 4 + self._seed % 3
        return seen | self._rest.sample(), self._step / 3, done, False, info


def zoo(path, frames="lossless", episodes=3):
    """In DAgger, with an expert who is asked at some steps, so that the others have no label."""
    env = ZooEnv()
    env.action_space.seed(0)
    demoreel.collect_episodes(
        env,
        path,
        mode="dagger",
        policy="random",
        expert=lambda observation: env.action_space.sample(),
        ask=lambda observation: observation["joints"][0] > 0,
        episodes=episodes,
        seed=0,
        frames=frames,
        task="tidy up",
    )
    return demoreel.open(path)


def wood(path, frames="jpeg"):
    env = gym.make("demoreel/Wood-v0", width=48, height=32, max_episode_steps=12)
    demoreel.collect_episodes(env, path, policy="expert", episodes=2, seed=0, frames=frames)
    return demoreel.open(path)


def curated(path, frames):
    """Trimmed inside a video's group, captioned, relabelled, and packed into one shard."""
    first, second, third, fourth = zoo(path, frames, episodes=4)
    demoreel.relabel([third], reward=lambda episode: -episode["rewards"])
    curator = demoreel.Curator(path)
    curator.trim(second.id, 1, 4)
    curator.trim(third.id, 2)
    curator.caption(third.id, 1, 3, "pick it up")
    curator.note(third.id, "a good one")
    curator.tag([third.id, fourth.id], "clean")
    curator.drop(first.id)
    demoreel.compact(path)
    return demoreel.open(path)


def die_midway(path, out, format):
    def progress(work):
        yield from work[:2]
        os.kill(os.getpid(), signal.SIGKILL)

    demoreel.export_episodes(path, out, format, progress=progress)


def manifest(folder):
    return json.loads((folder / "demoreel.json").read_text())


def card_example(folder):
    return (folder / "README.md").read_text().split("```python\n")[1].split("\n```")[0]


def assert_column(found, expected, column):
    """JSON may have come back as text. Images are as a decoder gives them."""
    if column.type == "json":
        parsed = [json.loads(value) if isinstance(value, str) else value for value in found]
        assert from_plain(parsed) == list(expected), column.name
    elif column.type == "text":
        assert list(found) == list(expected), column.name
    else:
        values = np.array([np.asarray(value) for value in found], column.dtype)
        if len(column.shape) == 3 and column.shape[0] == 3 and values.shape != expected.shape:
            values = np.moveaxis(values, -1, 1)
        np.testing.assert_array_equal(values.reshape(expected.shape), expected, column.name)


def labels_in(episodes):
    return sum(int(episode["label_mask"].sum()) for episode in episodes)


def labelled_stretches(episodes):
    """Each episode with each run of its labelled steps."""
    for episode in episodes:
        labelled = np.flatnonzero(episode["label_mask"])
        runs = np.split(labelled, np.flatnonzero(np.diff(labelled) > 1) + 1)
        yield from ((episode, steps) for steps in runs if len(steps))


def assert_lerobot_rows(rows, episodes, folder):
    """Pictures have their channels last, from 0 to 255. LeRobot may have made floats single."""
    info, keys = json.loads((folder / "meta/info.json").read_text()), manifest(folder)["columns"]
    assert [row["index"] for row in rows] == list(range(labels_in(episodes)))
    for index, (whole, steps) in enumerate(labelled_stretches(episodes)):
        own, spec = [row for row in rows if row["episode_index"] == index], whole.spec
        episode = {name: whole[name][steps] for name in spec.columns}
        found = {key: np.array([row[key] for row in own]) for key in own[0]}
        assert found["frame_index"].tolist() == list(range(len(steps)))
        task = whole.task or whole.env_id or ""
        assert found["task"].tolist() == [caption or task for caption in episode["caption"]]
        assert {"label_mask", "rewards", "control_source"} <= keys.keys()
        for name, key in keys.items():
            expected, feature = episode[name], info["features"][key]
            if feature["dtype"] in ("video", "image"):
                errors = np.abs(found[key].astype(int) - [as_rgb(frame) for frame in expected])
                # The zoo's next frame would be 40 off.
                assert errors.mean(axis=(1, 2, 3)).max() <= 7 * (feature["dtype"] == "video"), key
            elif feature["dtype"] == "string":
                assert found[key].tolist() == [text or "" for text in expected]
            else:
                expected = np.nan_to_num(expected)
                np.testing.assert_allclose(found[key].reshape(expected.shape), expected, 1e-7)
        parts = [leaf for leaf in spec.control_leaves if not isinstance(leaf.space, Text)]
        labels = [episode[leaf.column("label_controls")] for leaf in parts]
        action = np.column_stack(labels).astype(np.float32)
        np.testing.assert_array_equal(found["action"].reshape(action.shape), action)
        np.testing.assert_array_equal(found["next.reward"], episode["rewards"].astype(np.float32))
        assert np.flatnonzero(found["next.done"]).tolist() == [len(steps) - 1]
        for at, part in enumerate(info["features"].get("observation.state", {}).get("names", [])):
            if part in ("joints_1", "pose_1"):
                expected = episode[f"obs_{part[:-2]}"][:, 1].astype(np.float32)
                np.testing.assert_array_equal(found["observation.state"][:, at], expected)


def filled_columns(store):
    """Those that an export must have. It must have no other."""

    def is_filled(column):
        if column.role == "presence" and column.is_stored:
            return any(episode[column.name].any() for episode in store)
        return column.stream == "label" or any(e.present(column.name).any() for e in store)

    return {name: column for name, column in store.spec.columns.items() if is_filled(column)}
