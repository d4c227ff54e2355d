"""Real clients against the mod's core. The game is a fake, and the person's hands are a script."""

import json
import sys

import jsonschema
import minecraft_gym
import numpy as np
import psutil
import pytest
from minecraft_gym.recording import TrajectoryRecorder

import demoreel
from bridges import Peer, socket_env
from demoreel import Controls, RolloutError
from demoreel.collect.players.window import GameWindow
from demoreel.sim import BridgeError, callbacks
from demoreel.sim.minecraft.controls import split_controls
from demoreel.sim.minecraft.spaces import unpack_pose
from machine import PROJECT, run, running, wait_for

RESET = {"type": "reset", "seed": 0, "image": {"width": 4, "height": 4, "format": "raw_rgb8"}}
STEP = {"type": "step", "frame_skip": 1, "control_mode": "human", "action": {}}


class Script:
    """A policy that turns by 10 degrees a step. Before some steps, things happen at the window."""

    def __init__(self, happen, events):
        self._happen, self._events, self._steps = happen, events, 0

    def __call__(self, observation):
        for event in self._events.get(self._steps, ()):
            self._happen(event)
        self._steps += 1
        return Controls(yaw_delta=10)


def turns(episode):
    return np.diff(unpack_pose(episode["obs_pose"])[1][:, 0]).round(3).tolist()


def is_free(game):
    state = game.happen()
    return not (state["frozen"] or state["keys_down"])


@pytest.mark.parametrize("protocol", [1, 2])
def test_it_conforms_with_nothing_skipped(game, protocol):
    done = run("conform", "--port", game.port, "--protocol", protocol, "--json")
    outcomes = json.loads(done.stdout)["checks"]
    assert {outcome["status"] for outcome in outcomes} == {"passed"}
    assert is_free(game)


def test_its_replies_follow_the_schemas(game):
    exchanges = [
        ({"type": "hello"}, "hello"),
        (STEP, "error"),
        (RESET, "transition"),
        ({"type": "command", "command": "/give @s dirt 1"}, "done"),
        ({"type": "command", "command": "/damage @s 20"}, "done"),
        (STEP, "transition"),
        ({"type": "close"}, "done"),
    ]
    with Peer.to(game.port) as peer:
        for request, kind in exchanges:
            schema = (PROJECT / f"schemas/json/bridge/{kind}.schema.json").read_text()
            jsonschema.validate(peer.ask(request | {"protocol_version": 1}), json.loads(schema))


def test_an_episode_is_collected_and_names_the_bridge(game, path):
    with socket_env(game.port, frame_skip=3) as env:
        (episode,) = demoreel.collect_episodes(env, path, policy=Script(None, {}), max_steps=5)
    assert turns(episode) == [10] * 5
    assert episode["obs_rgb"].shape == (6, 24, 32, 3)
    assert episode.bridge["bridge_name"] == "demoreel-mod"
    assert episode.bridge["protocol_version"] == 2
    assert is_free(game)


def test_a_persons_tap_and_turn_are_labelled_in_the_step_that_they_changed(game, path):
    env = demoreel.Recorder(socket_env(game.port, control_mode="human", frame_skip=2), path)
    with env:
        env.reset()
        for events in ((), ("press JUMP", "release JUMP", "turn 2.5", "turn 1"), ()):
            for event in events:
                game.happen(event)
            env.step(Controls(yaw_delta=90))
    (episode,) = demoreel.open(path)
    labels = split_controls(episode["human_controls"])
    assert labels["jump"].tolist() == [False, True, False]
    assert labels["yaw_delta"].tolist() == turns(episode) == [0, 3.5, 0]
    assert list(episode["control_source"]) == ["human"] * 3


def test_keys_at_the_window_end_mark_discard_and_take_back(game, path):
    script = {
        2: ["DISCARD", "SUCCESS", "GO_ON"],  # Y after Backspace does not bring it back.
        4: ["FAILURE", "TAKE_BACK"],
        6: ["FAILURE", "SUCCESS", "GO_ON"],
        8: ["UNMARKED", "GO_ON"],
    }
    events = {step: [f"key {key}" for key in keys] for step, keys in script.items()}
    players = {"policy": Script(game.happen, events), "human": GameWindow("script", countdown=0)}
    with socket_env(game.port, frame_skip=1) as env:
        episodes = demoreel.collect_episodes(
            env, path, mode="dagger", episodes=2, max_steps=50, **players
        )
        assert game.happen()["notice"] == "Kept with no outcome"
    assert [(len(e), e.success) for e in episodes] == [(3, True), (1, None)]
    assert list(demoreel.open(path)) == episodes


def test_in_dagger_only_the_persons_steps_have_their_label(game, path):
    window = GameWindow("script", hand_back=0, countdown=0)
    policy = Script(game.happen, {2: ["turn -4"]})
    with socket_env(game.port, frame_skip=1) as env:
        (episode,) = demoreel.collect_episodes(
            env, path, mode="dagger", policy=policy, human=window, max_steps=5
        )
    assert turns(episode) == [10, 10, -4, 10, 10]
    assert episode["human_action_present"].tolist() == [False, False, True, False, False]


def test_callbacks_and_reset_options_reach_the_game(game):
    chain = [
        callbacks.FastResetCallback(["desert"], random_tp_range=0, start_time=500),
        callbacks.InitInventoryCallback([{"slot": 2, "type": "dirt", "quantity": 5}]),
    ]
    with socket_env(game.port, callbacks=chain) as env:
        assert env.reset(options={"weather": "rain"})[1]["privileged_context"]["raining"]
        observation, info = env.reset()
    assert observation["inventory_counts"][2] == 5
    assert unpack_pose(observation["pose"][None])[0][0, 0] == pytest.approx(100.5)
    assert not info["privileged_context"]["raining"]


def test_minecraft_gyms_client_and_recorder_work_in_each_mode(game, tmp_path):
    turn = np.eye(15, dtype=int)[9] * 4
    theirs = minecraft_gym.MinecraftSurvivalEnv(port=game.port, width=40, height=30)
    with TrajectoryRecorder(theirs, tmp_path) as env:
        observation, _ = env.reset(seed=1)
        assert observation in env.observation_space
        for mode, events in (("agent", ()), ("dagger", ()), ("dagger", ["turn 6"]), ("human", ())):
            theirs.set_control_mode(mode)
            for event in events:
                game.happen(event)
            observation, *_, info = env.step(turn)
    assert (info["tick"], observation["pose"][6] * 180) == (16, pytest.approx(18 + 18 + 6))
    (recorded,) = tmp_path.glob("*.npz")
    assert np.load(recorded)["human_action_present"].tolist() == [False, False, True, True]
    assert is_free(game)


def test_leaving_the_world_keeps_the_steps_so_far_and_says_what_to_do(game, path):
    with socket_env(game.port) as env:
        with pytest.raises(RolloutError, match="Open a single-player world"):
            demoreel.collect_episodes(env, path, policy=Script(game.happen, {3: ["world shut"]}))
        game.happen("world open")
        env.reset()
    assert [(len(episode), episode.end_reason) for episode in demoreel.open(path)] == [(3, "error")]


def test_a_step_that_times_out_never_runs(game):
    with socket_env(game.port, bridge_timeout=2) as env:
        env.reset()
        ticks = game.happen("menu open")["ticks"]
        with pytest.raises(BridgeError, match="answer"):
            env.step(Controls(move_z=1))
        wait_for(lambda: is_free(game))
        game.happen("menu shut")
        assert game.happen()["ticks"] == ticks


def test_a_killed_client_leaves_no_key_down_and_the_game_running(game):
    code = (
        "import bridges, demoreel, sys; env = bridges.socket_env(int(sys.argv[1])); env.reset();"
        "env.step(demoreel.Controls(move_z=1)); print(flush=True); import time; time.sleep(600)"
    )
    with running([sys.executable, "-c", code, str(game.port)]) as client:
        client.stdout.readline()
        assert game.happen()["keys_down"] == 1
        with socket_env(game.port) as second, pytest.raises(BridgeError, match="Another client"):
            second.reset()
    wait_for(lambda: is_free(game))


def test_a_second_game_has_its_own_port_on_loopback_and_may_die(game, start_game, path):
    with start_game() as other, socket_env(game.port) as first, socket_env(other.port) as second:
        sockets = psutil.Process(other.process.pid).net_connections()
        assert [tuple(one.laddr) for one in sockets if not one.raddr] == [("127.0.0.1", other.port)]
        first.reset()
        policy = Script(lambda event: other.process.kill() or other.process.wait(), {2: ["die"]})
        with pytest.raises(RolloutError, match="hung up"):
            demoreel.collect_episodes(second, path, policy=policy)
        assert first.step(Controls())[4]["tick"] == 4
    assert [len(episode) for episode in demoreel.open(path)] == [2]
