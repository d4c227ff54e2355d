import av
import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import Controls, write_video
from envs import PictureEnv, picture
from stores import flip, record


def decode(file):
    with av.open(str(file)) as container:
        rate = container.streams.video[0].average_rate
        return np.stack([f.to_ndarray(format="rgb24") for f in container.decode()]).astype(
            int
        ), rate


def test_a_key_is_lit_on_the_frame_that_it_was_pressed_at(path, tmp_path):
    with demoreel.Recorder(gym.make("demoreel/Survival-v0", width=60, height=60), path) as env:
        env.reset(seed=0)
        for step in range(4):
            env.step(Controls(use=step == 2))
    episode = demoreel.open(path)[0]
    frames, rate = decode(write_video(episode, tmp_path / "a b/out.mp4"))
    assert (frames.shape, rate) == ((5, 480, 480, 3), 5)
    is_lit = np.abs(frames[:, 413, 392] - (96, 165, 250)).max(axis=1) < 20
    assert is_lit.tolist() == [False, False, True, False, False]
    sky = frames[:, 60:200].reshape(5, -1, 3).mean(axis=1)
    np.testing.assert_allclose(sky, episode["obs_rgb"][:, 8:25].mean(axis=(1, 2)), atol=4)


@pytest.mark.parametrize("shape", [(481, 487, 3), (3, 9, 7), (9, 7, 1), (84, 84), (1, 300, 4)])
def test_any_picture_can_be_filmed(path, tmp_path, shape):
    frames, _ = decode(write_video(record(path, [0], shape=shape)[0], tmp_path / "out.mp4"))
    assert len(frames) == 6


@pytest.mark.parametrize("shape", [(4, 16, 16), (2, 16, 16, 3)])
def test_a_stack_shows_its_newest_picture(path, tmp_path, shape):
    demoreel.collect_episodes(PictureEnv(1, stack=shape), path, policy="random", seed=0)
    frames, _ = decode(write_video(demoreel.open(path)[0], tmp_path / "out.mp4"))
    np.testing.assert_allclose(frames[0, 255, 255], picture(0, 0, shape)[-1, 8, 8], atol=6)


def test_a_caption_is_drawn_on_its_own_steps_of_a_trimmed_episode(stamped, tmp_path):
    curator = demoreel.Curator(stamped)
    curator.trim(curator.store[2], 2)
    plain, _ = decode(write_video(curator.store[2], tmp_path / "plain.mp4"))
    curator.caption(curator.store[2], 1, 3, "pick it up, " * 30)
    captioned, _ = decode(write_video(curator.store[2], tmp_path / "captioned.mp4"))
    changed = np.abs(captioned - plain)[:, 42:62].mean(axis=(1, 2, 3)) > 20
    assert changed.tolist() == [False, True, True, False, False, False]


def test_a_failure_leaves_no_file(stamped, tmp_path):
    episode = demoreel.open(stamped)[0]
    flip(stamped / "shards" / episode.id / "arrays.zarr/obs_rgb/c.0.0.0.0", 900)
    with pytest.raises(demoreel.DamageError):
        write_video(episode, tmp_path / "out.mp4")
    with pytest.raises(demoreel.InputError, match="no image column"):
        write_video(episode, tmp_path / "out.mp4", key="obs_state")
    assert list(tmp_path.iterdir()) == [stamped]
