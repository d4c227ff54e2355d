"""Whatever a game does wrong: a message with the remedy, no step run twice, and none lost."""

import itertools
import os
import socket
import time

import pytest

import demoreel
from bridges import Altered, Peer, framed, golden, scripted, serve_command, serving, socket_env
from demoreel import Controls, RolloutError
from demoreel.sim import BridgeError

REPLIES = {case["name"]: case["text"] for case in golden("replies")}
GOOD = framed(REPLIES["a step in protocol 1"])


def walk(observation):
    return Controls(move_z=1)


def collect_until_it_fails(env, path, message, steps, policy=walk):
    with env, pytest.raises(RolloutError, match=f"{message}.* Its {steps} steps and all earlier"):
        demoreel.collect_episodes(env, path, policy=policy, max_steps=20)
    (episode,) = demoreel.open(path)
    assert (len(episode), episode.end_reason) == (steps, "error")
    assert demoreel.check(path).problems == []


def trickle(peer):
    for byte in GOOD:
        peer.socket.sendall(bytes([byte]))
        time.sleep(0.05)


def saying(data):
    return lambda peer: peer.say_last(data)


@pytest.mark.parametrize(
    ("misbehave", "message"),
    [
        (lambda peer: None, "did not answer a step in time.* raise bridge_timeout"),
        (trickle, "did not answer a step in time"),
        (saying(b""), "hung up .* start it again"),
        (saying(GOOD[:2]), "hung up .* start it again"),
        (saying(GOOD[:100]), "hung up .* start it again"),
        (saying(framed(REPLIES["a binary frame"]) + b"half"), "hung up"),
        (saying(b"\xff\xff\xff\xff"), "a length of 4,294,967,295 bytes.* Check that the port"),
        (saying(framed('{"a":' + "[" * 100_000)), "nested more than 32 deep.* Check that the port"),
        (saying(framed("<html>")), "not one JSON object"),
        (saying(framed({"fine": True})), "breaks the protocol"),
        (saying(framed(REPLIES["a short frame"])), "a frame of 3 bytes in place of 12"),
        (saying(framed(REPLIES["an error"])), "Load a single-player world"),
    ],
)
def test_a_game_that_fails_at_the_third_step(misbehave, message, path):
    heard = []

    def script(peer):
        for reply in (framed(REPLIES["a greeting in protocol 1"]), GOOD, GOOD, GOOD):
            peer.read()
            peer.socket.sendall(reply)
        heard.append(peer.read()["type"])
        misbehave(peer)
        heard.extend(request["type"] for request in iter(peer.read, None))

    with scripted(script) as port:
        env = socket_env(port, width=2, height=2, frame_skip=1, bridge_timeout=0.5)
        collect_until_it_fails(env, path, message, steps=2)
    assert heard.count("step") == 1


@pytest.mark.parametrize("wrong", [{"step_id": 2}, {"step_id": None}, {"session_id": "other"}])
def test_a_reply_to_another_request_is_not_believed(wrong, path):
    def alter(request, reply):
        return reply | wrong if request.get("step_id") == 3 else reply

    with serving(lambda: Altered(alter=alter)) as port:
        collect_until_it_fails(socket_env(port), path, f"sent the {next(iter(wrong))}", steps=2)


def test_a_request_that_is_altered_on_the_way_is_not_run(path):
    class Noisy(Altered):
        def answer(self, body):
            altered = b'"step_id":3' in body
            return super().answer(body.replace(b"1.0", b"0.0") if altered else body)

    with serving(Noisy) as port:
        collect_until_it_fails(socket_env(port), path, "payload_sha256 .* connect again", steps=2)


def test_nothing_listening():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(BridgeError, match=r"Nothing is listening at .* Start Minecraft"):
            socket_env(reserved.getsockname()[1]).reset()


def test_a_second_client_is_told_to_close_the_first(port):
    with Peer.to(port) as first:
        first.ask({"type": "hello", "protocol_version": 1})
        with pytest.raises(BridgeError, match="Close the other client"):
            socket_env(port).reset()


@pytest.mark.parametrize(
    ("greeting", "message"),
    [({"session_id": None}, "no session_id"), ({"action_contract": "v9"}, "action_contract 'v9'")],
)
def test_a_greeting_that_cannot_be_used(greeting, message):
    with serving(lambda: Altered(**greeting)) as port, pytest.raises(BridgeError, match=message):
        socket_env(port).reset()


def test_a_game_that_keeps_control_from_the_person_is_not_recorded_as_their_play():
    with (
        serving(lambda: Altered(capabilities=["human_input", "gathered_input"])) as port,
        socket_env(port, control_mode="human") as env,
    ):
        env.reset()
        with pytest.raises(BridgeError, match="did not give the person control"):
            env.step(Controls())


def test_after_ctrl_c_a_late_reply_is_not_taken_for_the_next(port, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with socket_env(port) as env:
        env.reset()
        with monkeypatch.context() as patch:
            patch.setattr(env.unwrapped.backend._link._wire, "receive", interrupt)
            with pytest.raises(KeyboardInterrupt):
                env.step(Controls())
        with pytest.raises(BridgeError, match=r"Call reset\(\) to connect again"):
            env.step(Controls())
        tick = env.reset()[1]["tick"]
        assert env.step(Controls())[4]["tick"] == tick + 4


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_leaves_its_parents_game_alone(port):
    with socket_env(port) as env:
        tick = env.reset()[1]["tick"]
        if not (child := os.fork()):
            env.close()
            os._exit(0)
        os.waitpid(child, 0)
        assert env.step(Controls())[4]["tick"] == tick + 4


def test_a_game_that_is_killed_in_an_episode_and_started_again(path):
    counter = itertools.count()

    def kill_at_the_fifth(observation):
        if next(counter) == 4:
            process.kill()
            process.wait()
        return Controls()

    with serve_command() as (process, port):
        env = socket_env(port)
        with pytest.raises(RolloutError, match=r"start it again.* Its 4 steps"):
            demoreel.collect_episodes(env, path, policy=kill_at_the_fifth)
    with serve_command(port), env:
        demoreel.collect_episodes(env, path, policy=walk, max_steps=3)
    endings = [(len(episode), episode.end_reason) for episode in demoreel.open(path)]
    assert endings == [(4, "error"), (3, "truncated")]
    assert all(replay.exact for replay in demoreel.replay_episodes(path))
