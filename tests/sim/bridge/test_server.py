import json
import socket
import time

import gymnasium as gym
import minecraft_gym
import numpy as np
import pytest
from minecraft_gym.recording import TrajectoryRecorder
from minecraft_gym.transport import BridgeProtocolError

import demoreel
from bridges import Peer, framed, golden, serving
from demoreel.sim.minecraft.bridge import server
from demoreel.sim.minecraft.bridge.session import Session
from demoreel.sim.minecraft.world.backend import WorldBackend
from machine import wait_for

HELLO = {"type": "hello", "protocol_version": 1}
RESET = HELLO | {"type": "reset", "seed": 0, "image": {"width": 8, "height": 8}}
STEP = HELLO | {"type": "step", "frame_skip": 1, "control_mode": "agent", "action": {}}


def their_env(port, **parameters):
    return minecraft_gym.MinecraftSurvivalEnv(backend="socket", port=port, **parameters)


@pytest.mark.parametrize("case", golden("framing"), ids=lambda case: case["name"])
def test_golden_framing(case, port):
    with Peer.to(port) as peer:
        peer.say_last(bytes.fromhex(case["hex"]))
        assert (peer.read().get("code") != "bad_message") == case["valid"]
        assert peer.read() is None
    with Peer.to(port) as peer:
        assert peer.ask(HELLO)["ok"]


@pytest.mark.parametrize("case", golden("conversations"), ids=lambda case: case["name"])
def test_golden_conversations(case):
    world = WorldBackend()
    world.reset(seed=0, options={}, width=0, height=0)
    with serving(lambda: Session(world, "session:golden")) as port, Peer.to(port) as peer:
        for exchange in case["exchanges"]:
            request, before = json.loads(exchange["text"]), world.world.game.tick
            reply = peer.ask(exchange["text"])
            assert (reply["ok"], reply.get("code")) == (not exchange["code"], exchange["code"])
            if request.get("type") != "reset" or exchange["code"]:
                assert world.world.game.tick - before == exchange["ticks"]
            if reply["ok"]:
                assert reply.get("step_id") == request.get("step_id")
            if "observation" in reply:
                assert len(peer.after) == (0 if "data" in reply["observation"]["rgb"] else 12)


def test_minecraft_gyms_client_sees_what_our_env_sees(port):
    ours = gym.make("demoreel/Survival-v0")
    ours.action_space.seed(0)
    with their_env(port) as theirs:
        np.testing.assert_equal(theirs.reset(seed=3)[0], ours.reset(seed=3)[0])
        for _ in range(30):
            action = ours.action_space.sample()
            np.testing.assert_equal(theirs.step(action)[:4], ours.step(action)[:4])


@pytest.mark.parametrize("mode", ["agent", "human", "dagger"])
def test_minecraft_gyms_recorder_records_an_episode_that_imports(mode, port, tmp_path, path):
    env = their_env(port, max_episode_steps=5, control_mode=mode)
    with TrajectoryRecorder(env, tmp_path / "theirs") as recorder:
        recorder.reset(seed=1, options={"difficulty": "normal", "start_time": 0})
        frames = [recorder.step(recorder.action_space.sample())[0]["rgb"] for _ in range(5)]
    demoreel.import_episodes(tmp_path / "theirs", path)
    (episode,) = demoreel.open(path)
    np.testing.assert_array_equal(episode["obs_rgb"][1:], frames)
    assert not episode["human_action_present"].any()  # Nobody was there.


def test_a_second_client_is_told_and_the_first_goes_on(port):
    with Peer.to(port) as first:
        tick = first.ask(RESET)["observation"]["tick"]
        with their_env(port) as second, pytest.raises(BridgeProtocolError, match="Another client"):
            second.reset()
        assert first.ask(STEP)["observation"]["tick"] == tick + 1


def test_a_client_may_connect_again_at_once_and_has_no_episode(port):
    for _ in range(20):
        with Peer.to(port) as peer:
            assert peer.ask(STEP)["code"] == "no_episode"
            assert peer.ask(RESET)["ok"]


def test_a_crowd_of_clients_neither_disturbs_the_first_nor_locks_out_the_next(port):
    with Peer.to(port) as first:
        first.ask(RESET)
        crowd = [socket.create_connection(("127.0.0.1", port)) for _ in range(24)]
        assert first.ask(STEP)["ok"]
        for each in crowd:
            each.close()

    def is_served():
        with Peer.to(port) as peer:
            try:
                return (peer.ask(HELLO) or {}).get("ok")
            except ConnectionError:
                return False

    wait_for(is_served, 20)


def test_a_message_that_trickles_in_is_cut_off(port, monkeypatch):
    monkeypatch.setattr(server, "MESSAGE_SECONDS", 0.04)
    with Peer.to(port) as peer:
        for byte in framed(HELLO):
            peer.socket.sendall(bytes([byte]))
            time.sleep(0.004)
        assert "Send it whole" in peer.read()["error"]


def test_a_silent_client_is_dropped(port, monkeypatch):
    monkeypatch.setattr(server, "IDLE_SECONDS", 0.05)
    with Peer.to(port) as peer:
        assert peer.read() is None


def test_a_client_that_reads_nothing_is_dropped(port, monkeypatch):
    monkeypatch.setattr(server, "IDLE_SECONDS", 0.2)
    with Peer.to(port) as deaf:
        large = RESET | {"image": {"width": 1024, "height": 1024}}
        deaf.socket.sendall(framed(large) + framed(STEP) * 20)

        def is_served():
            with Peer.to(port) as peer:
                return peer.ask(HELLO)["ok"]

        wait_for(is_served, 20)


def test_an_oversized_request_is_refused_while_it_is_still_being_sent(port):
    with Peer.to(port) as peer:
        assert "the limit is 1,048,576" in peer.ask(" " * 2**22 + "{}")["error"]


def test_a_world_that_raises_ends_the_episode_and_not_the_server():
    class Fragile(WorldBackend):
        def step(self, control, **options):
            return 1 / 0 if control.jump else super().step(control, **options)

    with serving(lambda: Session(Fragile())) as port, Peer.to(port) as peer:
        script = (RESET, STEP | {"action": {"jump": True}}, STEP, RESET, STEP)
        codes = [peer.ask(request).get("code") for request in script]
    assert codes == [None, "game_failed", "no_episode", None, None]


def test_it_listens_on_loopback_and_says_when_it_cannot(port):
    with server.Server(port=0) as listening:
        assert listening.socket.getsockname()[0] == "127.0.0.1"
    with pytest.raises(demoreel.InputError, match="Give another port"):
        server.Server(port=port)
    with pytest.raises(demoreel.InputError, match="address to listen at"):
        server.Server("", 0)
