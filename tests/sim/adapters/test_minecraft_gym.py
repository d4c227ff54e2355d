"""minecraft-gym's real env, on its mock backend and on servers that the tests start."""

import json
import socket

import gymnasium as gym
import numpy as np
import pytest
from minecraft_gym import ENV_ID, LEGACY_ENV_ID, MinecraftSurvivalEnv
from minecraft_gym.recording import TrajectoryRecorder

import demoreel
from bridges import serve_command, serving, with_window
from demoreel import Controls, GameWindow
from machine import run
from peers import ScriptedHands
from stores import forge

SIZE = {"width": 16, "height": 12}
WALK, TURN = Controls(move_z=1), Controls(yaw_delta=2.25)
WALKING = np.eye(15, dtype=int)[1]


def rows(episode, column):
    return [None if np.isnan(row).any() else Controls.from_array(row) for row in episode[column]]


def play(env, actions):
    with env:
        env.reset(seed=3)
        for action in actions:
            env.step(action)


@pytest.fixture
def no_connections(monkeypatch):
    """Lists the addresses that were asked for, and lets none be reached."""
    asked = []

    def refuse(address, *_, **__):
        asked.append(address)
        raise ConnectionRefusedError

    monkeypatch.setattr(socket, "create_connection", refuse)
    return asked


def test_the_streams_come_from_its_info_and_equal_those_of_its_own_recorder(path, tmp_path):
    def made():
        settings = {"control_mode": "dagger", "max_episode_steps": 4, **SIZE}
        return MinecraftSurvivalEnv(backend=ScriptedHands(), **settings)

    play(demoreel.Recorder(made(), path), [WALKING] * 4)
    (ours,) = demoreel.open(path)
    assert (ours.mode, ours.ticks_per_step) == ("dagger", 4)
    assert ours["control_source"].tolist() == ["agent", "human"] * 2
    assert rows(ours, "policy_controls") == [WALK] * 4
    assert rows(ours, "human_controls") == rows(ours, "label_controls") == [None, TURN] * 2
    assert rows(ours, "executed_controls") == [WALK, TURN] * 2

    play(TrajectoryRecorder(made(), tmp_path / "theirs"), [WALKING] * 4)
    demoreel.import_episodes(tmp_path / "theirs", path)
    theirs = demoreel.open(path)[1]
    for key in set(ours.keys()) - {"wall_time", "help_asked", "rewards"}:  # Theirs are float32.
        np.testing.assert_array_equal(ours[key], theirs[key], key)

    # Replay gives the person's controls to a backend that has nobody at it.
    assert "backend" in demoreel.replay_episodes(path)[0].detail
    assert demoreel.replay_episodes(path, env_args={"backend": "mock"})[0].exact


def test_controls_reach_its_backend_unrounded(path):
    game = MinecraftSurvivalEnv(backend="mock", frame_skip=2, max_episode_steps=2, **SIZE)
    play(demoreel.Recorder(game, path), [Controls(yaw_delta=45), Controls(yaw_delta=0.9)])
    np.testing.assert_allclose(demoreel.open(path)[0]["obs_pose"][:, 6], [0, 0.25, 0.255], 1e-6)
    assert "step" not in vars(game.backend)
    assert demoreel.replay_episodes(path)[0].exact


def test_one_command_collects_from_the_mock_and_one_replays(path):
    run("collect", path, "--env", ENV_ID, "--env-arg", "backend=mock", "--policy", "random",
        "--max-steps", 5)  # fmt: skip
    assert demoreel.WindowDataset(path, window=2, keys=["label_actions"])[0]["mask"].all()
    assert "1 exact" in run("replay", path).stdout


def test_an_episode_from_a_server_replays_only_where_the_caller_says(path):
    with serve_command() as (_, port):
        with gym.make(ENV_ID, port=port, **SIZE) as env:
            demoreel.collect_episodes(env, path, policy="random", max_steps=5)
        (replay,) = json.loads(run("replay", path, "--json", status=1).stdout)["episodes"]
        assert "--env-arg backend=socket --env-arg port=PORT" in replay["detail"]
        address = {"backend": "socket", "port": port}
        assert demoreel.replay_episodes(path, env_args=address)[0].exact


def test_a_person_at_the_games_window_takes_over_and_replays_without_them(path):
    window = GameWindow("script", hand_back=0, countdown=0)
    with with_window({1: TURN}) as port, gym.make(ENV_ID, port=port, **SIZE) as env:
        players = {"policy": lambda _: WALKING, "human": window}
        (episode,) = demoreel.collect_episodes(env, path, mode="dagger", max_steps=3, **players)
    assert rows(episode, "label_controls") == [None, TURN, None]
    with serving() as port:
        address = {"backend": "socket", "port": port}
        assert demoreel.replay_episodes(path, env_args=address)[0].exact


@pytest.mark.parametrize("env_id", [ENV_ID, LEGACY_ENV_ID])
@pytest.mark.parametrize(
    ("env_args", "bridge"),
    [
        ({}, None),
        ({}, {"rules_version": "2"}),
        ({"backend": "mock"}, {"rules_version": "2"}),
        ({"backend": "socket"}, None),
        ({"backend": {"$str": "c29ja2V0"}}, {"rules_version": "2"}),
        ({"port": 1}, None),
    ],
)
def test_no_store_leads_replay_to_a_socket(env_id, env_args, bridge, no_connections, path):
    env = gym.make(ENV_ID, backend="mock", **SIZE)
    demoreel.collect_episodes(env, path, policy="random", max_steps=1)
    facts = {"env_id": env_id, "env_args": SIZE | env_args, "bridge": bridge}
    forge(path, 2, lambda commit: commit["add"][0]["episodes"][0].update(facts))
    assert demoreel.replay_episodes(path)[0].status == "not replayable"
    assert demoreel.replay_actions(path)[0].problem
    assert no_connections == []
