"""A store names whatever its author likes, and replay connects to none of it."""

import socket

import gymnasium as gym
import minari
import pytest

import demoreel
from bridges import serving
from stores import forge


@pytest.fixture
def trap():
    """A port that nothing may connect to."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener.getsockname()[1]
        with pytest.raises(BlockingIOError):
            listener.accept()


def forged(path, trap, backend, bridge):
    demoreel.collect_episodes(gym.make("demoreel/Wood-v0"), path, policy="random", max_steps=2)
    env_args = {"backend": backend, "host": "localhost", "port": trap, "bridge_timeout": 1}
    forge(path, 2, lambda c: c["add"][0]["episodes"][0].update(env_args=env_args, bridge=bridge))


@pytest.mark.parametrize(
    ("backend", "bridge", "status", "detail"),
    [
        ("socket", None, "not replayable", "real game"),
        ("socket", {"minecraft_version": "1.21"}, "not replayable", "real game"),
        ({"$str": "c29ja2V0"}, None, "not replayable", "real game"),
        ({"$str": "c"}, None, "not replayable", "connects to nothing"),
        ("socket", {"rules_version": "2"}, "exact", ""),
        ("world", None, "not replayable", "connects to nothing"),
    ],
)
def test_a_stored_address_is_never_used(backend, bridge, status, detail, trap, path):
    forged(path, trap, backend, bridge)
    (replay,) = demoreel.replay_episodes(path)
    assert replay.status == status
    assert detail in (replay.detail or "")


def test_the_callers_own_address_is_used(trap, path):
    forged(path, trap, "socket", {})
    with serving() as port:
        given = {"backend": "socket", "port": port, "bridge_timeout": 20}
        assert demoreel.replay_episodes(path, env_args=given)[0].exact


def test_a_minari_export_gives_its_readers_no_address(trap, path, tmp_path):
    forged(path, trap, "socket", {"rules_version": "2"})
    demoreel.export_episodes(path, tmp_path / "out", "minari")
    assert minari.MinariDataset(tmp_path / "out/data").env_spec is None


def test_nobody_can_play_at_a_server_that_has_no_window():
    with serving() as port:
        env = gym.make("demoreel/Wood-v0", backend="socket", port=port, control_mode="human")
        env.reset(seed=0)
        with env, pytest.raises(demoreel.InputError, match="human_input"):
            env.step(env.action_space.sample())
