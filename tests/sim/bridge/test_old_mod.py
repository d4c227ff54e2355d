"""Our client against the server in minecraft-gym's jar. The person's hands are a script."""

import json
import time

import minecraft_gym
import numpy as np
import pytest

import demoreel
import old_mod
from bridges import Peer, socket_env
from demoreel import Controls, RolloutError
from demoreel.collect.players.window import GameWindow
from demoreel.sim import BridgeError
from demoreel.sim.minecraft.bridge import link
from demoreel.sim.minecraft.controls import split_controls
from machine import python, run, wait_for

TURNS = [0, 50, 0, 100, 70.5, 0, 30, -10]  # They pass 180 degrees, where the mod's yaw sticks.


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    return old_mod.build(tmp_path_factory.mktemp("classes"))


@pytest.fixture(scope="module")
def shared(launch):
    with old_mod.started(launch) as game:
        yield game


@pytest.fixture
def game(shared):
    shared.arrange(hands=[], at_title=False)
    return shared


def play(game, path, hands, steps=None, hand_back=0.4, **options):
    game.arrange(hands=hands)
    window = GameWindow("script", hand_back=hand_back, countdown=0)
    options |= {"mode": "dagger" if options else "human", "max_steps": steps or len(hands)}
    with socket_env(game.port) as env:
        return demoreel.collect_episodes(env, path, human=window, **options)[0]


def turning(observation):
    return Controls(yaw_delta=47.3, pitch_delta=25)


def sources(episode):
    return "".join(source[0] for source in episode["control_source"])


def test_the_stand_in_shows_the_defects_to_minecraft_gyms_own_client(game):
    turn = np.eye(15, dtype=int)[9] * 4
    with minecraft_gym.MinecraftSurvivalEnv(port=game.port, control_mode="dagger") as env:
        env.reset()
        infos = [env.step(turn)[4] for _ in range(2)]
        assert [info["control_source"] for info in infos] == ["agent", "human"]
        assert infos[0]["human_action"] is not None
        game.arrange(hands=[{"yaw_delta": turn} for turn in TURNS])
        env.set_control_mode("human")
        env.reset()
        steps = [env.step(turn) for _ in TURNS]
    assert [step[4]["human_action"]["yaw_delta"] for step in steps] == [0, *TURNS[:-1]]
    assert steps[-1][0]["pose"][6] == 1


def test_a_policy_collects_in_protocol_1_and_nothing_is_a_persons(game, path):
    game.arrange(hands=[{"move_z": 1, "events": [{"type": "vital_delta", "vital": "hunger"}]}])
    with socket_env(game.port) as env:
        (episode,) = demoreel.collect_episodes(env, path, policy=turning, max_steps=4)
    assert episode["obs_rgb"][:, 0, 0, 0].tolist() == [0, 1, 2, 3, 4]
    assert np.diff(episode["tick"]).tolist() == [4] * 4
    assert [info["human_action"] for info in episode["info"][1:]] == [None] * 4
    assert episode["events"][0] == [{"type": "vital_delta", "vital": "food"}]
    assert (episode.bridge["protocol_version"], episode.bridge["minecraft_version"]) == (1, "1.21")
    assert "human_input" in episode.bridge["capabilities"]
    (replay,) = demoreel.replay_episodes(path)
    assert replay.status == "not replayable"
    assert "real game" in replay.detail


def test_a_persons_turns_are_labelled_at_their_own_steps_and_the_yaw_wraps(game, path):
    episode = play(game, path, [{"yaw_delta": turn, "pitch_delta": turn / 10} for turn in TURNS])
    labels = split_controls(episode["label_controls"])
    np.testing.assert_allclose(labels["yaw_delta"], TURNS)
    np.testing.assert_allclose(labels["pitch_delta"], np.divide(TURNS, 10), atol=1e-5)
    yaws = (np.cumsum([0, *TURNS]) + 180) % 360 - 180
    np.testing.assert_allclose(180 * episode["obs_pose"][:, 6], yaws, atol=1e-3)
    assert episode["obs_rgb"][:, 0, 0, 0].tolist() == list(range(len(TURNS) + 1))
    np.testing.assert_array_equal(episode["executed_controls"], episode["human_controls"])


def test_taps_are_recovered_from_their_effects_and_an_attack_is_no_click(game, path):
    hands = [{"slot": 3}, {"attack": True, "primary_click": True}, {"screen": 1}, {}, {"screen": 0}]
    hands += [{"screen": 2}, {"screen": 0}]  # A chest opens by `use`, and closes by the key.
    labels = split_controls(play(game, path, hands)["label_controls"])
    assert labels["hotbar_slot"].tolist() == [3] + [-1] * 6
    assert np.flatnonzero(labels["inventory"]).tolist() == [2, 4, 6]
    assert np.flatnonzero(labels["attack"]).tolist() == [1]
    assert not labels["primary_click"].any()


def test_the_step_in_which_a_person_dies_has_its_turn(game, path):
    episode = play(game, path, [{}, {"yaw_delta": 12, "screen": 4}], steps=9)
    assert (len(episode), episode.end_reason, game.arrange()["steps"]) == (2, "terminated", 2)
    assert split_controls(episode["label_controls"])["yaw_delta"][1] == pytest.approx(12)


@pytest.mark.parametrize("hands", [[], [{}, {"yaw_delta": 0.15, "pitch_delta": -0.3}]])
def test_in_dagger_the_policys_own_turns_and_a_nudge_are_no_takeover(game, path, hands):
    assert sources(play(game, path, hands, steps=12, policy=turning)) == "a" * 12


@pytest.mark.parametrize("touch", [{"yaw_delta": 1.5}, {"pitch_delta": -1.5}, {"move_z": 1}])
def test_in_dagger_a_person_takes_over_a_step_later_and_hands_back(touch, game, path):
    hands = [{}, touch, {"yaw_delta": 150}, {"yaw_delta": 20}]
    episode = play(game, path, hands, steps=11, policy=turning)
    assert sources(episode) == "aahhhhhaaaa"
    turns = split_controls(episode["label_controls"][episode["label_mask"]])["yaw_delta"]
    np.testing.assert_allclose(turns, [150, 20], atol=1e-3)


def test_the_yaw_is_found_again_after_a_takeover_that_made_it_stick(game, path):
    episode = play(game, path, [{"move_z": 1, "yaw_delta": 140}, {"yaw_delta": 9}], policy=turning)
    assert sources(episode) == "ah"
    assert 180 * episode["obs_pose"][2, 6] == pytest.approx(47.3 + 140 + 9 - 360, abs=1e-3)


def test_the_command_records_a_person_at_the_window(game, path):
    game.arrange(hands=[{"move_z": 1}, {"yaw_delta": 5}])
    env = ("--env", "demoreel/Survival-v0", "--env-arg", "backend=socket")
    words = ("collect", path, *env, "--env-arg", f"port={game.port}", "--mode", "human")
    assert "--env-arg port=PORT" in run(*words, "--port", game.port, status=2).stderr
    assert "Switch to the game" in run(*words, "--player", "script", "--max-steps", 2).stderr
    (episode,) = demoreel.open(path)
    assert (episode.human, episode.ticks_per_step, sources(episode)) == ("script", 4, "hh")
    labels = [Controls.from_array(row) for row in episode["label_controls"]]
    assert labels == [Controls(move_z=1), Controls(yaw_delta=5)]


def test_the_title_screen(game):
    game.arrange(at_title=True)
    with socket_env(game.port) as env:
        with pytest.raises(BridgeError, match="Load a single-player world"):
            env.reset()
        game.arrange(at_title=False)
        env.reset()


def test_a_second_client_is_left_waiting_and_says_why(game):
    with Peer.to(game.port) as first:
        first.ask({"type": "hello", "protocol_version": 1})
        with pytest.raises(BridgeError, match="Another client may be connected"):
            socket_env(game.port, bridge_timeout=0.2).reset()


def test_keeping_alive_runs_no_step(game, monkeypatch):
    monkeypatch.setattr(link, "KEEP_ALIVE_SECONDS", 0.02)
    with socket_env(game.port) as env:
        env.reset()
        time.sleep(0.2)
        assert env.step(Controls())[0]["rgb"][0, 0, 0] == 1


def test_the_game_is_let_go_after_a_broken_link(game, monkeypatch):
    with socket_env(game.port) as env:
        env.reset()
        with monkeypatch.context() as patch:
            patch.setattr(link, "_LONGEST_TEXT", -3000)
            with pytest.raises(BridgeError, match="the limit is"):
                env.step(Controls())
        assert game.arrange()["frozen"]
    assert not game.arrange()["frozen"]


def test_the_game_is_let_go_by_a_program_that_never_closes_its_env(game):
    python(
        "import demoreel.sim\n"
        f"env = demoreel.sim.SurvivalEnv(backend='socket', port={game.port})\n"
        "env.reset()\n"
        "env.step(env.noop_action())"
    )
    assert game.arrange() == {"frozen": False, "steps": 1}


def test_a_game_that_dies_while_a_person_plays_costs_no_whole_step(launch, path):
    with old_mod.started(launch) as game:
        game.arrange(hands=[{"yaw_delta": turn} for turn in (1, 2, 3, 4)])

        class Saboteur(GameWindow):
            def show(self, observation, status):
                if status.step == 2:
                    game.process.kill()
                    wait_for(lambda: game.process.poll() is not None)

        with socket_env(game.port) as env, pytest.raises(RolloutError, match="Its 3 steps"):
            demoreel.collect_episodes(env, path, mode="human", human=Saboteur(countdown=0))
    turns = split_controls(demoreel.open(path)[0]["label_controls"])["yaw_delta"]
    np.testing.assert_allclose(turns, [1, 2, 3], atol=1e-4)


def test_conform_skips_what_needs_commands(game):
    checks = json.loads(run("conform", "--port", game.port, "--json", status=1).stdout)["checks"]
    statuses = {each["check"]: each["status"] for each in checks}
    # The stand-in can turn, and cannot walk or jump.
    assert [statuses[name] for name in ("yaw_delta", "move_z", "tick count", "drop")] == [
        *("passed", "failed", "failed", "skipped")
    ]
