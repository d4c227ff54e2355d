import gc
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from bridges import Altered, Peer, serving, socket_env, with_window
from demoreel import Controls, InputError
from demoreel.sim import BridgeError, SurvivalEnv
from demoreel.sim import callbacks as cb
from demoreel.sim.minecraft.bridge import link, server
from demoreel.sim.minecraft.bridge.client import SocketBackend

TASK = [
    cb.CommandsCallback(["/give @s dirt 9", "/summon zombie ~2 ~1 ~"]),
    cb.InitInventoryCallback([{"type": "coal", "slot": 0, "quantity": ">9"}], "easy"),
    cb.RewardsCallback([{"event": "mine_block", "objects": ["dirt"]}]),
]


def wander(observation):
    """Continuous, and the same for the same observation."""
    a, b, c = np.random.default_rng(int(observation["rgb"].sum())).normal(size=3)
    return Controls(move_z=1, drop=a > 0, attack=True, yaw_delta=20 * b, pitch_delta=1e-5 * c)


@pytest.mark.parametrize("protocol", [1, 2])
@pytest.mark.parametrize("frames", [{}, {"capabilities": ["commands", "command_checks"]}])
def test_an_episode_through_the_socket_equals_one_in_process(protocol, frames, tmp_path):
    def collect(backend, name):
        with SurvivalEnv(backend=backend, callbacks=TASK, num_empty_frames=2, width=40) as env:
            options = {"policy": wander, "seed": 2**64 - 2, "max_steps": 40, "episodes": 2}
            return demoreel.collect_episodes(env, tmp_path / name, **options)

    with serving(lambda: Altered(**frames)) as port:
        served = collect(SocketBackend(port=port, protocols=(protocol,)), "served")
    for ours, theirs in zip(collect("world", "own"), served, strict=True):
        for column in set(ours.keys()) - {"wall_time"}:
            np.testing.assert_array_equal(theirs[column], ours[column], column, strict=True)
        differing = {
            name
            for name in ours.record.__struct_fields__
            if getattr(ours, name) != getattr(theirs, name)
        }
        assert differing == {"id", "started_at", "bridge"}
        assert theirs.bridge["protocol_version"] == protocol
        assert any(ours["events"])
        assert all(ours["state_hash"])


def test_the_bridge_is_recorded_and_a_served_episode_replays_with_no_server(path):
    with serving() as port, socket_env(port, host="localhost", bridge_timeout=20) as env:
        (episode,) = demoreel.collect_episodes(env, path, policy=wander, max_steps=5)
    assert episode.bridge["bridge_name"] == "demoreel-serve"
    assert "binary_frames" in episode.bridge["capabilities"]
    assert len(demoreel.open(path).where("bridge.protocol_version == 2")) == 1
    assert [replay.status for replay in demoreel.replay_episodes(path)] == ["exact"]


def test_the_env_passes_gymnasiums_checker(port):
    with socket_env(port, render_mode="rgb_array") as env:
        gym.utils.env_checker.check_env(env.unwrapped, skip_render_check=True)
        np.testing.assert_array_equal(env.reset()[0]["rgb"], env.render())


def test_several_games_are_several_ports():
    with serving() as first, serving() as second:
        envs = gym.vector.SyncVectorEnv([lambda p=p: socket_env(p) for p in (first, second)])
        assert envs.reset(seed=5)[1]["world_seed"].tolist() == [5, 6]
        envs.close()


def test_making_the_env_connects_to_nothing_unless_something_must_be_checked(port):
    with Peer.to(port) as first:
        first.ask({"type": "hello", "protocol_version": 1})
        socket_env(port).close()  # It would be a second client.


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"callbacks": TASK[:1]}, "CommandsCallback .* 'commands'"),
        ({"callbacks": TASK[1:2]}, "InitInventoryCallback .* 'commands'"),
        ({"callbacks": TASK[2:]}, "RewardsCallback .* does not report the event 'mine_block'"),
        ({"callbacks": [cb.FastResetCallback(["plains"], 9)]}, "FastResetCallback .* 'commands'"),
        ({"callbacks": {"summon_mobs": [{"name": "cow"}]}}, "SummonMobsCallback .* 'commands'"),
        ({"callbacks": [cb.VoxelsCallback()]}, "VoxelsCallback needs .* a game behind a socket"),
        (
            {"callbacks": [cb.HardResetCallback([{"seed": 1, "position": [0, 70, 0]}])]},
            "HardResetCallback needs a bridge with 'new_worlds'",
        ),
        ({"num_empty_frames": 1}, "num_empty_frames needs a bridge with 'commands'"),
        ({"depth": True}, "depth needs"),
        ({"break_speed": 2}, "no reset option 'break_speed'"),
        ({"obtain": "dimond"}, "no item 'dimond'. Did you mean 'diamond'"),
    ],
)
def test_what_the_bridge_lacks_is_refused_by_name_and_leaves_the_game_free(parameters, message):
    with serving(lambda: Altered(capabilities=[], event_types=None, reset_options=[])) as port:
        with pytest.raises(InputError, match=message) as refusal:
            socket_env(port, **parameters)
        with socket_env(port) as env:
            env.reset()
    assert refusal.traceback  # As in a notebook, it holds on to the env that was not made.


def test_a_refused_command_or_option_leaves_the_episode_running(port):
    with socket_env(port) as env:
        tick = env.reset()[1]["tick"]
        with pytest.raises(InputError, match="no item 'unobtainium'"):
            env.unwrapped.run_command("/give @s unobtainium")
        for options in (
            {"time": "teatime"},
            {"time": object()},
            {"break_speed": np.nan},
            {"break_speed": 10**400},
        ):
            with pytest.raises(InputError):
                env.reset(options=options)
        with pytest.raises(InputError, match="cannot be sent"):
            env.unwrapped.run_command("/give @s \ud800")
        assert env.step(Controls())[4]["tick"] == tick + 4


def test_stack_sizes_come_from_the_greeting_if_it_has_them():
    fill = cb.InitInventoryCallback([{"type": "minecraft:dirt", "slot": 0, "quantity": ">6"}])
    greeting = {"item_names": ["air", "dirt"], "stack_sizes": [0, 7]}
    with serving(lambda: Altered(**greeting)) as port, socket_env(port, callbacks=[fill]) as env:
        assert env.reset(seed=0)[0]["inventory_counts"][0] == 7


@pytest.mark.parametrize(
    "parameters",
    [{"port": 0}, {"port": "1"}, {"host": ""}, {"bridge_timeout": 0}, {"bridge_timeout": np.nan}],
)
def test_a_bad_address_or_time_out_is_refused(parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        SurvivalEnv(backend="socket", **parameters)


@pytest.mark.parametrize(("capabilities", "ping"), [(["keepalive"], "keepalive"), ([], "hello")])
def test_the_link_outlives_a_pause_longer_than_the_server_allows(capabilities, ping, monkeypatch):
    monkeypatch.setattr(server, "IDLE_SECONDS", 0.5)
    monkeypatch.setattr(link, "KEEP_ALIVE_SECONDS", 0.05)
    heard = []

    def note(request, reply):
        heard.append(request["type"])
        return reply

    with (
        serving(lambda: Altered(alter=note, capabilities=capabilities)) as port,
        socket_env(port) as env,
    ):
        tick = env.reset()[1]["tick"]
        time.sleep(0.8)
        assert env.step(Controls())[4]["tick"] == tick + 4
    assert heard.count(ping) > 3


def test_a_person_may_pause_the_game_for_longer_than_the_time_out(monkeypatch, caplog):
    monkeypatch.setattr(link, "PATIENCE_SECONDS", 0.05)

    def pause(request, reply):
        time.sleep(0.8 * (request["type"] == "step"))
        return reply

    with (
        with_window({}, "real_time", alter=pause) as port,
        socket_env(port, control_mode="human", bridge_timeout=0.5) as env,
    ):
        env.reset()
        assert env.step(Controls())[4]["control_source"] == "human"
    assert caplog.text.count("Click in it to go on") == 1


def test_closing_ends_another_threads_wait_for_a_person(monkeypatch):
    monkeypatch.setattr(link, "_GOODBYE_SECONDS", 0.05)
    is_waiting, may_go_on = threading.Event(), threading.Event()

    def pause(request, reply):
        if request["type"] == "step":
            is_waiting.set()
            may_go_on.wait(20)
        return reply

    with with_window({}, "real_time", alter=pause) as port, ThreadPoolExecutor() as pool:
        with socket_env(port, control_mode="human") as env:
            env.reset()
            step = pool.submit(env.step, Controls())
            assert is_waiting.wait(20)
        assert isinstance(step.exception(10), BridgeError)
        may_go_on.set()


def test_an_env_that_was_dropped_gives_way_and_one_that_is_held_does_not(port):
    gc.disable()
    try:
        for _ in range(2):
            env = socket_env(port)
            env.reset()
    finally:
        gc.enable()
    with env, pytest.raises(BridgeError, match="Another env of this program"):
        socket_env(port).reset()
