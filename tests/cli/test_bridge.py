import json
import signal

import pytest

import demoreel
from bridges import Peer, serve_command, serving
from demoreel.cli.play import PlayOptions, opened_for_playing
from demoreel.sim.minecraft.bridge.session import Session
from demoreel.sim.minecraft.controls import CONTROL_NAMES
from demoreel.sim.minecraft.world.backend import WorldBackend
from machine import run


@pytest.fixture(scope="module")
def port():
    with serve_command() as (_, port):
        yield port


@pytest.mark.parametrize("protocol", [1, 2])
def test_serve_conforms(protocol, port):
    report = json.loads(run("conform", "--port", port, "--protocol", protocol, "--json").stdout)
    passed = {check["check"] for check in report["checks"] if check["status"] == "passed"}
    assert passed >= {"tick count", "frame size", "reset", *CONTROL_NAMES}
    assert {check["check"] for check in report["checks"]} - passed == {"modes", "real time"}
    assert report["bridge"]["protocol_version"] == protocol


def test_conform_names_a_fault_and_exits_with_1():
    class Hasty(WorldBackend):
        def step(self, control, *, frame_skip, control_mode):
            return super().step(control, frame_skip=min(frame_skip, 19), control_mode=control_mode)

    with serving(lambda: Session(Hasty())) as port:
        said = run("conform", "--port", port, status=1).stdout
    assert "failed   tick count: 19 passed, not 20" in said
    assert "1 failed" in said


def test_collect_through_serve_and_replay_without_it(port, path):
    words = ("collect", path, "--env", "demoreel/Wood-v0", "--max-steps", 9)
    words += ("--env-arg", "backend=socket", "--env-arg", f"port={port}")
    assert "reads the built-in world" in run(*words, "--policy", "expert", status=2).stderr
    run(*words, "--policy", "random", "--episodes", 2)
    assert [replay.status for replay in demoreel.replay_episodes(path)] == ["exact"] * 2


def test_a_game_with_no_window_is_played_on_the_page(port):
    play = PlayOptions("script", 0, True, {}, None, 1.0, None)
    arguments = {"backend": "socket", "port": port}
    with opened_for_playing("demoreel/Survival-v0", arguments, None, play) as (env, human):
        assert isinstance(human, demoreel.PlayPage)
        assert env.unwrapped.frame_skip == 1
        env.reset()


def test_a_port_that_is_taken(port):
    assert "Give another port" in run("serve", "--port", port, status=2).stderr


def test_ctrl_c_stops_serve_while_a_client_is_connected():
    with serve_command() as (process, port), Peer.to(port) as peer:
        peer.ask({"type": "hello", "protocol_version": 1})
        process.send_signal(signal.SIGTERM)
        assert (process.wait(20), peer.read()) == (0, None)
    assert "Nothing is listening" in run("conform", "--port", port, status=2).stderr
