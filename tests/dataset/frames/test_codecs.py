import json

import av
import gymnasium as gym
import numpy as np
import pytest
import zarr
from gymnasium import spaces

import demoreel
from demoreel import frame_codec
from envs import PictureEnv, SampleEnv, picture
from machine import public_data, python, run
from stores import assert_sound, flip

LOSSY = ["jpeg", "video"]


def psnr(stored, truth):
    return 10 * np.log10(255**2 / max(np.mean((stored.astype(float) - truth) ** 2), 1e-9))


def collect(path, frames, shape=(32, 48, 3), length=10):
    env = PictureEnv(length, rgb=shape)
    return demoreel.collect_episodes(env, path, policy="random", frames=frames, seed=0)[0]


@pytest.mark.parametrize("name", LOSSY)
@pytest.mark.parametrize(
    "shape",
    [(32, 48, 3), (33, 47, 3), (3, 31, 40), (21, 30, 1), (1, 1, 3), (2, 20, 25, 3), (2, 3, 20, 24)],
)
def test_any_picture_survives_and_stock_zarr_reads_the_same(path, name, shape):
    episode = collect(path, frame_codec(name, columns=["obs_rgb"]), shape)
    frames = episode["obs_rgb"]
    assert psnr(frames, [picture(0, step, shape) for step in range(11)]) > 29
    stock = zarr.open_group(path / "shards" / episode.id / "arrays.zarr", mode="r")["obs_rgb"]
    assert f"demoreel.{name}" in json.dumps(stock.metadata.to_dict())
    np.testing.assert_array_equal(stock[:], frames, strict=True)
    np.testing.assert_array_equal(stock[6], frames[6])
    assert demoreel.check(path).ok


@pytest.mark.parametrize("name", LOSSY)
def test_zarr_finds_the_codecs_with_no_import_of_ours(path, name):
    episode = collect(path, name)
    code = "import sys, zarr; print(zarr.open(sys.argv[1])['obs_rgb'][:].sum())"
    total = python(code, path / "shards" / episode.id / "arrays.zarr").stdout
    assert int(total) == episode["obs_rgb"].sum()


@pytest.mark.parametrize("group", [1, 4, 7])
def test_random_access_equals_decoding_in_order_for_every_frame(path, group):
    episode = collect(path, frame_codec("video", group=group), length=600)
    in_order = episode["obs_rgb"]
    for step in np.random.default_rng(0).permutation(601):
        np.testing.assert_array_equal(episode.array("obs_rgb", step, step + 1)[0], in_order[step])
        near = [
            psnr(in_order[step], picture(0, at, (32, 48, 3))) for at in (step - 1, step, step + 1)
        ]
        assert np.argmax(near) == 1


@pytest.mark.parametrize("name", LOSSY)
@pytest.mark.parametrize(
    "colour", [(0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 200, 30), (16,), (250,)]
)
def test_colours_do_not_shift(path, name, colour):
    flat = np.broadcast_to(np.uint8(colour), (32, 32, len(colour)))
    env = SampleEnv(spaces.Box(flat, flat, dtype=np.uint8))
    codec = frame_codec(name, columns="obs")
    (episode,) = demoreel.collect_episodes(env, path, policy="random", frames=codec)
    np.testing.assert_allclose(episode["obs"][2], flat, atol=5)  # A wrong range would be 16.


@pytest.mark.parametrize("name", LOSSY)
def test_quality_buys_fidelity_with_bytes_on_real_footage(tmp_path, name):
    with av.open(str(public_data("footage/build_gate_5.mp4"))) as video:
        frames = (
            f.to_ndarray(width=128, height=128, format="rgb24") for f in video.decode(video=0)
        )
        clip = np.stack([next(frames) for _ in range(13)])
    results = []
    for quality in (30, 75, 100):
        played = iter(clip)
        env = PictureEnv(12, rgb=(128, 128, 3))
        env = gym.wrappers.TransformObservation(env, lambda _: {"rgb": next(played)}, None)  # noqa: B023
        path, codec = tmp_path / str(quality), frame_codec(name, quality=quality)
        (episode,) = demoreel.collect_episodes(env, path, policy="random", frames=codec)
        size = next(path.rglob("c.0.0.0.0")).stat().st_size
        results.append((psnr(episode["obs_rgb"], clip), size))
        assert abs(np.mean(episode["obs_rgb"] - clip.astype(float))) < 1.5
    assert (np.diff(results, axis=0) > 0).all()
    assert results[1][0] > 31


@pytest.mark.parametrize("name", LOSSY)
def test_cameras_are_lossy_but_depth_and_labels_are_not(path, name):
    def box(shape, dtype=np.uint8, high=255):
        return spaces.Box(0, high, shape, dtype)

    exact = {
        "depth": box((20, 20, 1)),
        "wristDepth": box((20, 20, 3)),
        "segmentation": box((20, 20, 3)),
        "object_ids": box((20, 20, 3)),
        **{key: box((20, 20, 3)) for key in ("objectIds", "partIDs", "IDMap", "surfaceNormals")},
        "tiles": box((20, 20, 3), high=11),
        "symbols": box((7, 7, 3)),
        "range": box((20, 20, 3), np.float32),
        "rgba": box((20, 20, 4)),
    }
    env = SampleEnv(spaces.Dict(sideVideo=box((20, 20, 3)), wrist=box((3, 24, 18)), **exact))
    (episode,) = demoreel.collect_episodes(env, path, policy="random", frames=name)
    assert episode.lossy_columns == ("obs_sideVideo", "obs_wrist")
    for key in exact:
        np.testing.assert_array_equal(episode[f"obs_{key}"], [o[key] for o in env.observations])


@pytest.mark.parametrize("name", LOSSY)
def test_damage_names_the_step_and_the_decoder_goes_on(path, name):
    episode = collect(path, name)
    before = episode["obs_rgb"]
    flip(next(path.rglob("c.0.0.0.0")), 200)
    with pytest.raises(demoreel.DamageError, match=f"{episode.id}.*step 0"):
        episode["obs_rgb"]
    np.testing.assert_array_equal(episode.array("obs_rgb", 4), before[4:])


@pytest.mark.parametrize("name", LOSSY)
def test_a_killed_recording_is_recovered_into_the_codec(path, name):
    code = f"""
import os, sys, demoreel, envs
env = demoreel.Recorder(envs.PictureEnv(99, rgb=(32, 48, 3)), sys.argv[1], frames={name!r})
env.reset(seed=0)
for _ in range(5): env.step(0)
os._exit(0)
"""
    python(code, path)
    demoreel.recover(path)
    assert (
        psnr(demoreel.open(path)[0]["obs_rgb"], [picture(0, t, (32, 48, 3)) for t in range(6)]) > 29
    )


def test_a_store_keeps_its_frame_codec(path):
    collect(path, frame_codec("jpeg", quality=60))
    assert (
        collect(path, None).spec.frames.quality == collect(path, "jpeg").spec.frames.quality == 60
    )
    with pytest.raises(demoreel.StoreError, match="keeps frames as jpeg quality=60 on obs_rgb"):
        collect(path, "video")


def test_converting_keeps_all_but_the_pixels_and_still_replays(tmp_path):
    first, small, back = (tmp_path / name for name in "abc")
    env, dagger = gym.make("demoreel/Wood-v0"), {"policy": "random", "expert": "expert"}
    demoreel.collect_episodes(env, first, mode="dagger", max_steps=30, metadata={1: (2,)}, **dagger)
    run("convert", first, small, "--frames", "video", "--quality", 80)
    demoreel.collect_episodes(env, first, policy="expert", max_steps=9)
    assert (
        run("convert", first, small).stdout
        == f"Converted 1 episode into {small}; 1 already there.\n"
    )
    demoreel.convert(small, back, frames="lossless", action_codec="vpt")
    vpt = demoreel.action_codec("vpt")
    for was, now, last in zip(*map(demoreel.open, (first, small, back)), strict=True):
        assert (now.id, now.seed, now.end_reason, now.metadata) == (
            was.id,
            was.seed,
            "truncated",
            was.metadata,
        )
        for key in set(was.keys()) - {"obs_rgb"}:
            np.testing.assert_array_equal(now[key], was[key], err_msg=key)
        assert psnr(now["obs_rgb"], was["obs_rgb"]) > 25
        np.testing.assert_array_equal(last["obs_rgb"], now["obs_rgb"])
        np.testing.assert_array_equal(last["label_actions"], vpt.encode(was["label_controls"]))
    assert "In 2 episodes, obs_rgb is lossy" in run("replay", back).stdout


def test_converting_names_a_damaged_episode_and_goes_on(stamped, tmp_path):
    victim = demoreel.open(stamped)[1].id
    flip(stamped / "shards" / victim / "arrays.zarr/obs_rgb/c.0.0.0.0", 1000)
    (skipped,) = demoreel.convert(stamped, tmp_path / "copy").skipped
    assert victim in skipped
    assert [episode.seed for episode in assert_sound(tmp_path / "copy")] == [0, 2]


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("jpg", {}, "Did you mean 'jpeg'"),
        ("jpeg", {"quality": 0}, "from 1 to 100"),
        ("jpeg", {"group": 4}, "has no group"),
        ("lossless", {"quality": 9}, "has no quality"),
        ("video", {"columns": ["obs_rbg"]}, "Did you mean 'obs_rgb'"),
    ],
)
def test_bad_settings_make_no_store(path, name, settings, message):
    with pytest.raises(demoreel.InputError, match=message):
        collect(path, frame_codec(name, **settings))
    assert not path.exists()


@pytest.mark.parametrize("name", LOSSY)
def test_converting_copies_lossy_frames_exactly_if_their_codec_stays(path, tmp_path, name):
    codec = frame_codec(name, quality=40)
    was = collect(path, codec)
    for number, frames in enumerate([None, name, codec]):
        demoreel.convert(path, target := tmp_path / str(number), frames=frames)
        np.testing.assert_array_equal(demoreel.open(target)[0]["obs_rgb"], was["obs_rgb"])
        assert next(target.rglob("c.0.*")).read_bytes() == next(path.rglob("c.0.*")).read_bytes()
        assert demoreel.check(target).ok
    demoreel.convert(path, tmp_path / "other", frames=frame_codec(name, quality=95))
    assert 35 < psnr(demoreel.open(tmp_path / "other")[0]["obs_rgb"], was["obs_rgb"]) < 99


@pytest.mark.parametrize("name", LOSSY)
def test_a_damaged_chunk_is_never_copied(path, tmp_path, name):
    episode = collect(path, name)
    flip(next(path.rglob("c.0.0.0.0")), 200)
    (skipped,) = demoreel.convert(path, tmp_path / "copy").skipped
    assert episode.id in skipped


def test_copied_chunks_are_recovered_after_a_kill(path, tmp_path):
    was, copy = collect(path, "video"), tmp_path / "copy"
    code = """
import os, sys, demoreel
from demoreel.dataset.writing.committer import Committer
Committer.commit = lambda *_: os._exit(0)
demoreel.convert(*sys.argv[1:])
"""
    python(code, path, copy)
    demoreel.recover(copy)
    np.testing.assert_array_equal(demoreel.open(copy)[0]["obs_rgb"], was["obs_rgb"])


def test_a_target_that_does_not_fit_is_named_with_a_remedy_for_converting(path, tmp_path):
    collect(path, None)
    run("convert", path, tmp_path / "small", "--frames", "video", "--group", 7)
    with pytest.raises(demoreel.StoreError, match=r"group=7.*Give a new folder for the copy"):
        demoreel.convert(path, tmp_path / "small", frames="jpeg")
    collect(tmp_path / "other", None, shape=(16, 16, 3))
    with pytest.raises(demoreel.StoreError, match=r"spaces differ.*Use a new store\.$"):
        demoreel.convert(path, tmp_path / "other")


def test_a_lossy_codec_that_applies_to_no_column_is_noted(stamped, tmp_path, caplog):
    (note,) = demoreel.convert(stamped, tmp_path / "copy", frames="jpeg").notes
    assert "applies to no column" in note
    collect(tmp_path / "photos", "jpeg")
    assert not caplog.text
    collect(tmp_path / "tiny", "jpeg", shape=(4, 4, 3))
    assert note in caplog.text
