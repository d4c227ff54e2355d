"""Stores that keep no frames, and drawing episodes again."""

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import Curator, InputError
from demoreel.sim.callbacks import (
    CommandsCallback,
    PrevActionCallback,
    SummonMobsCallback,
    VoxelsCallback,
)
from envs import StampEnv, stamp_policy
from machine import run
from stores import assert_same, assert_sound, forge, record


def wood(path, steps=25, frames=None, env_id="demoreel/Wood-v0", **parameters):
    env = gym.make(env_id, **parameters)
    options = {"policy": "expert", "seed": 3, "max_steps": steps, "frames": frames}
    return demoreel.collect_episodes(env, path, **options)[0]


def statuses(store, **options):
    return [result.status for result in demoreel.replay_episodes(store, **options)]


def test_a_store_with_no_frames_is_tiny_and_renders_the_same_pixels(tmp_path):
    kept, bare = (
        wood(tmp_path / frames, None, frames, width=128, height=128)
        for frames in ("lossless", "none")
    )
    sizes = [
        sum(file.stat().st_size for file in (tmp_path / name).rglob("*") if file.is_file())
        for name in ("lossless", "none")
    ]
    assert sizes[1] < sizes[0] / 80
    assert demoreel.render(tmp_path / "none", tmp_path / "drawn").imported == [bare.id]
    drawn = demoreel.open(tmp_path / "drawn")[0]
    assert (drawn.record, drawn.spec) == (bare.record, kept.spec)
    np.testing.assert_array_equal(drawn["obs_rgb"], kept["obs_rgb"])
    assert statuses([bare]) == statuses([drawn]) == ["exact"]


def test_asking_for_frames_that_were_not_kept_gives_the_remedy(path, stamped, tmp_path):
    demoreel.convert(stamped, bare := tmp_path / "bare", frames="none")
    assert demoreel.WindowDataset(bare, window=2)[0]["obs_state"].tolist() == [[0, 0], [0, 1]]
    for attempt in (
        lambda: demoreel.open(bare)[0]["obs_rgb"],
        lambda: demoreel.WindowDataset(bare, keys=["obs_rgb"]),
        lambda: demoreel.convert(bare, tmp_path / "new", frames="jpeg"),
        lambda: demoreel.merge(bare, stamped),
    ):
        with pytest.raises(demoreel.DemoreelError, match=r"does not keep obs_rgb.*demoreel render"):
            attempt()
    assert not (tmp_path / "new").exists()
    demoreel.render(bare, tmp_path / "drawn")
    assert_same(assert_sound(tmp_path / "drawn"), demoreel.open(stamped))


class Repainted(StampEnv):
    def _observe(self):
        seen = super()._observe()
        seen["rgb"][0, 5, 0] += self._step == 3
        return seen


def test_the_checksums_catch_an_env_that_now_draws_otherwise(stamped, tmp_path, monkeypatch):
    demoreel.convert(demoreel.open(stamped)[0], bare := tmp_path / "bare", frames="none")
    monkeypatch.setattr(gym.registry["tests/Stamp-v0"], "entry_point", Repainted)
    (result,) = demoreel.replay_episodes(bare)
    assert (result.status, result.step, result.field) == ("diverged", 3, "checksum_rgb")
    report = demoreel.render(bare, tmp_path / "drawn")
    assert "diverged at step 3, in checksum_rgb" in report.skipped[0]
    assert not len(demoreel.open(tmp_path / "drawn"))
    assert demoreel.render(bare, tmp_path / "drawn", env=Repainted()).skipped
    assert demoreel.render(bare, tmp_path / "drawn", new_look=True).imported


def test_what_a_callback_draws_is_kept_though_no_other_frame_is(path, tmp_path):
    callbacks = [VoxelsCallback([-4, 4] * 3), SummonMobsCallback([{"name": "cow", "number": 2}])]
    bare = wood(path, frames="none", callbacks=callbacks)
    assert ("obs_voxels" in bare, "obs_rgb" in bare) == (True, False)
    demoreel.render(path, tmp_path / "drawn")
    whole = wood(tmp_path / "whole", callbacks=callbacks)
    for key in ("obs_rgb", "obs_voxels"):
        np.testing.assert_array_equal(demoreel.open(tmp_path / "drawn")[0][key], whole[key])
    with pytest.raises(InputError, match=r"a callback \(obs_voxels\) could never be drawn"):
        demoreel.convert(whole, tmp_path / "bare", frames="none")
    (result,) = demoreel.replay_episodes(whole, env=gym.make(whole.env_id, callbacks=callbacks))
    assert "give an env without them" in result.detail


def test_frames_that_could_never_be_drawn_again_are_not_thrown_away(stamped, tmp_path):
    forge(stamped, 2, lambda commit: commit["add"][0]["episodes"][0].update(imported_from="vpt"))
    with pytest.raises(InputError, match="could never be drawn again"):
        demoreel.convert(stamped, tmp_path / "bare", frames="none")


def test_an_env_that_may_not_replay_is_warned_of(path, caplog):
    demoreel.collect_episodes(StampEnv(), path, policy=stamp_policy, frames="none")
    assert "only if this env replays" in caplog.text


@pytest.mark.parametrize(
    ("env_id", "key", "native"),
    [
        ("demoreel/Wood-v0", "obs_rgb", {"width": 48, "height": 32}),
        ("demoreel/Diamond-v0", "obs_image", {"size": (48, 32)}),
    ],
)
def test_another_size_with_layers_equals_recording_it_so(path, tmp_path, env_id, key, native):
    layers = {"depth": True, "segmentation": True}
    small = wood(path, frames="jpeg", env_id=env_id)
    wanted = wood(tmp_path / "wanted", env_id=env_id, **native, **layers)
    demoreel.render(path, tmp_path / "drawn", size=(48, 32), **layers)
    drawn = demoreel.open(tmp_path / "drawn")[small.id]
    for name in (key, "obs_depth", "obs_segmentation", "label_actions", "state_hash"):
        np.testing.assert_array_equal(drawn[name], wanted[name])
    assert (drawn.lossy_columns, statuses([drawn])) == ((), ["exact"])


def test_edits_and_new_rewards_are_carried_over(stamped, tmp_path):
    curator = Curator(stamped)
    curator.trim(curator.store[1], 2, 5)
    curator.caption(curator.store[1], 0, 2, "waits")
    curator.drop(curator.store[0])
    demoreel.relabel(stamped, reward=lambda episode: np.ones(len(episode)))
    demoreel.render(stamped, tmp_path / "drawn")
    assert_same(assert_sound(tmp_path / "drawn"), demoreel.open(stamped))
    assert not demoreel.render(stamped, tmp_path / "drawn").imported


def test_an_episode_with_callbacks_renders_without_them(path, tmp_path):
    callbacks = [CommandsCallback(["/time set night"]), PrevActionCallback()]
    episode = wood(path, callbacks=callbacks)
    demoreel.render(path, tmp_path / "drawn", depth=True)
    drawn = demoreel.open(tmp_path / "drawn")[0]
    assert set(drawn.keys()) == {*episode.keys(), "obs_depth"}
    for name in episode.keys():  # noqa: SIM118
        np.testing.assert_array_equal(drawn[name], episode[name])


def test_an_env_recorded_with_no_pictures_gets_them(path, tmp_path):
    env = gym.make("demoreel/Wood-v0", frames=False)
    demoreel.collect_episodes(env, path, policy="expert", seed=3, max_steps=25)
    demoreel.render(path, tmp_path / "drawn")
    wanted = wood(tmp_path / "wanted")["obs_rgb"]
    np.testing.assert_array_equal(demoreel.open(tmp_path / "drawn")[0]["obs_rgb"], wanted)


def test_the_command_names_what_diverges_and_renders_the_rest(path, tmp_path):
    record(path, [0, 1])
    forge(path, 2, lambda commit: commit["add"][0]["episodes"][0]["env_args"].update(drift_at=2))
    words = ["render", path, tmp_path / "drawn", "--import", "envs"]
    done = run(*words, "--env-arg", "shape=[4,6,3]", "--frames", "jpeg", status=1)
    assert "diverged at step 2, in obs_state" in done.stdout
    assert [e["obs_rgb"].shape for e in demoreel.open(tmp_path / "drawn")] == [(7, 4, 6, 3)]
    assert "not a side or WIDTHxHEIGHT" in run(*words, "--size", "big", status=2).stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"size": 0}, "The width must be from 1"),
        ({"size": (1, 2, 3)}, "a side, or"),
        ({"size": 9, "env": StampEnv()}, "decides what is drawn"),
    ],
)
def test_bad_arguments_make_no_store(stamped, tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        demoreel.render(stamped, tmp_path / "drawn", **options)
    assert not (tmp_path / "drawn").exists()
