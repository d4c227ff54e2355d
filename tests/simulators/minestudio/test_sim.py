"""The real MinecraftSim under Recorder and the commands."""

import copy

import gymnasium as gym
import numpy as np
import pytest
import torch
from minestudio.simulator import MinecraftSim, callbacks
from minestudio.simulator.entry import CameraConfig

import demoreel
from demoreel import Controls, InputError
from machine import run_process

ENV_ID = "demoreel/MineStudio-v0"
SMALL = {"obs_size": (32, 18), "render_size": (64, 36), "num_empty_frames": 2}


def played(sim, path, actions, seed=None):
    with demoreel.Recorder(sim, path) as env:
        env.reset(seed=seed)
        for action in actions:
            env.step(action)
    return demoreel.open(path)[-1]


def rows(episode, column="label_controls"):
    return [Controls.from_array(row) for row in episode[column]]


@pytest.mark.parametrize("action_type", ["env", "agent"])
def test_the_same_play_has_the_labels_that_its_own_recording_gets(action_type, path, tmp_path):
    theirs = callbacks.RecordCallback(tmp_path / "theirs", record_actions=True, record_infos=True)
    masked = callbacks.MaskActionsCallback(sneak=0)
    sim = MinecraftSim(action_type, callbacks=[masked, theirs], **SMALL)
    space = sim.action_space
    space.seed(0)
    actions = [space.sample() for _ in range(200)]
    for at in (20, 21, 22, 60, 100, 101, 150) if action_type == "agent" else ():
        actions[at]["buttons"][:] = 8640
    live = played(sim, path, actions)
    demoreel.import_episodes(
        tmp_path / "theirs", tmp_path / "imported", played_by="policy", action_codec="vpt"
    )
    (imported,) = demoreel.open(tmp_path / "imported")
    assert 20 < np.count_nonzero(live["obs_ui_mode"]) < 180
    for key in ("label_controls", "label_actions", "obs_ui_mode"):
        np.testing.assert_array_equal(live[key], imported[key], key)
    np.testing.assert_array_equal(live["obs_location"][1:], imported["obs_location"][1:])
    assert not imported.tags
    assert live["policy_controls"][:, 4].any()
    assert not live["executed_controls"][:, 4].any()


def test_keys_become_controls_and_a_held_key_is_replayed_as_held(path):
    actions = [
        {"forward": 1, "drop": 1, "camera": [0.25, -1.5]},
        {"inventory": 1},
        {"inventory": 1, "attack": 1, "camera": [5.4, 9.6]},
        {"attack": 1},
    ]
    episode = played(MinecraftSim("env", **SMALL), path, actions)
    expected = [
        Controls(move_z=1, drop=True, pitch_delta=0.25, yaw_delta=-1.5),
        Controls(inventory=True),
        Controls(primary_click=True, cursor_x_delta=0.1, cursor_y_delta=0.1),
        Controls(),
    ]
    np.testing.assert_allclose(episode["label_controls"], [c.to_array() for c in expected], 1e-6)
    assert episode["obs_image"].shape == (5, 18, 32, 3)
    assert episode["obs_image"][-1, 0, 0, 2] == 2  # Attacks.
    assert "pov" not in episode["info"][1]
    assert demoreel.replay_episodes(path)[0].exact


def test_an_agents_indices_mean_what_its_camera_settings_say(path):
    camera = CameraConfig(camera_binsize=5, camera_quantization_scheme="linear")
    action = {"buttons": torch.tensor([[289]]), "camera": torch.tensor([[13]])}
    kept = copy.deepcopy(action)
    sim = MinecraftSim(camera_config=camera, **SMALL)
    episode = played(sim, path, [action, Controls(yaw_delta=-9)])
    assert action == kept  # The sim rewrites the dict that it is given.
    assert rows(episode) == [Controls(move_z=1, yaw_delta=5), Controls(yaw_delta=-10)]
    assert episode["label_actions"].tolist() == [[289, 13], [1, 10]]
    assert demoreel.replay_episodes(path)[0].exact


def test_the_episodes_seed_is_the_worlds(path):
    sim = MinecraftSim(seed=5, **SMALL)
    with demoreel.Recorder(sim, path) as env:
        for seed in (None, 9, None):
            env.reset(seed=seed)
            env.step(sim.noop_action())
    first, second, drawn = (episode.seed for episode in demoreel.open(path))
    assert (first, second) == (5, 9)
    assert sim.env.seeds == [5, 9, drawn]
    assert all(replay.exact for replay in demoreel.replay_episodes(path))


@pytest.mark.parametrize("fate", ["timeout", "error"])
def test_a_timeout_is_an_error_and_the_next_death_a_death(fate, path):
    sim = MinecraftSim("env", **SMALL)
    sim.env.fate = {5: fate, 6: "death"}
    failed, died = demoreel.collect_episodes(sim, path, policy=lambda _: {}, episodes=2)
    assert (len(failed), failed.end_reason, "timed out" in failed.error) == (2, "error", True)
    assert (len(died), died.end_reason, died["truncated"].any()) == (4, "terminated", False)


def test_a_bad_action_is_refused_before_the_engine_moves(path, tmp_path):
    for action_type, action, words in [
        ("env", {"forwards": 1}, "Did you mean 'forward'"),
        ("env", {"chat": "/kill"}, "no 'chat'"),
        ("env", {"camera": [np.nan, 0]}, "finite"),
        ("env", "human", "is a dict"),
        ("agent", {"buttons": 8641, "camera": 60}, "0 to 8640"),
    ]:
        sim = MinecraftSim(action_type, **SMALL)
        with demoreel.Recorder(sim, tmp_path / action_type) as env:
            env.reset()
            with pytest.raises(InputError, match=words):
                env.step(action)
            env.step(sim.noop_action())
        assert sim.env.tick == 3


def test_what_cannot_be_made_is_refused_and_nothing_is_downloaded(monkeypatch, path):
    with pytest.raises(InputError, match="Did you mean 'obs_size'"):
        demoreel.make_env(ENV_ID, obs_sise=(8, 8))
    with pytest.raises(InputError, match="Put your wrappers round"):
        demoreel.Recorder(gym.Wrapper(MinecraftSim()), path)
    monkeypatch.setenv("MINESTUDIO_DIR", str(path))
    with pytest.raises(InputError, match="engine is not in"):
        demoreel.make_env(ENV_ID)


def test_replay_needs_the_callbacks_again_and_says_where_a_game_differs(path):
    task = callbacks.TaskCallback([{"name": "dig", "text": "Dig a hole."}])
    episode = played(MinecraftSim("env", callbacks=[task], **SMALL), path, [{"attack": 1}] * 3)
    assert episode.task == "Dig a hole."
    assert episode["info"][0]["also_observed"]["task"]["name"] == "dig"
    assert "--env-arg callbacks=" in demoreel.replay_episodes(path)[0].detail
    assert demoreel.replay_episodes(path, env_args={"callbacks": [task]})[0].exact
    (replay,) = demoreel.replay_episodes(
        path, env_args={"callbacks": [callbacks.MaskActionsCallback(attack=0)]}
    )
    assert (replay.status, replay.step, replay.field) == ("diverged", 1, "obs_image")
    assert "real game" in replay.detail


def test_one_command_each_collects_trains_and_replays(path, tmp_path):
    (task := tmp_path / "task.yaml").write_text("time_limit: 6\ncommands: [/time set day]\n")
    settings = ("--env-arg", "obs_size=[32,18]", "--env-arg", f"callbacks={task}")
    run_process("collect", path, "--env", f"stand_in:{ENV_ID}", *settings, "--policy", "random",
        "--frames", "video")  # fmt: skip
    assert len(demoreel.open(path)[0]) == 6
    sample = demoreel.WindowDataset(path, window=4, keys=["obs_image", "label_actions"])[1]
    assert sample["label_actions"].shape == (4, 2)
    assert sample["obs_image"].shape == (4, 18, 32, 3)
    assert "1 exact" in run_process("replay", path, "--import", "stand_in", *settings[2:]).stdout

    policy = demoreel.train_baseline(path, updates=2)
    env = demoreel.make_env(ENV_ID, obs_size=(32, 18))
    assert len(demoreel.collect_episodes(env, path, policy=policy, max_steps=3)[0]) == 3
