import socket

import gymnasium as gym
import pytest

import demoreel
from demoreel.cli.play import args_for_playing
from machine import run

WOOD = ("--env", "demoreel/Wood-v0")


@pytest.mark.parametrize(
    ("env_id", "given", "added"),
    [
        ("demoreel/Survival-v0", {"width": 64}, {"frame_skip": 1}),
        ("demoreel/Survival-v0", {"frame_skip": 4}, {}),
        ("demoreel/Diamond-v0", {}, {}),
        ("CartPole-v1", {}, {"render_mode": "rgb_array"}),
        ("envs:tests/Stamp-v0", {}, {}),
        ("Nothing-v0", {}, {}),
    ],
)
def test_a_human_gets_one_tick_a_step_and_a_picture(env_id, given, added):
    assert args_for_playing(env_id, given) == given | added


def test_ask_names_a_function(path, tmp_path):
    (tmp_path / "doubts.py").write_text("def odd(seen): return seen['state'][1] % 2")
    words = ["--env", "envs:tests/Stamp-v0", "--mode", "dagger", "--seed", 0, "--policy", "random"]
    run("collect", path, *words, "--expert", "random", "--ask", "doubts:odd", cwd=tmp_path)
    assert demoreel.open(path)[0]["help_asked"].tolist() == [False, True, False, True, False]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--ask", "often"], "neither a number nor MODULE:NAME"),
        (["--key", "left"], "not KEY=ACTION"),
        (["--key", "left=0"], "keys of its own"),
        (["--rate", 0], "rate is steps a second"),
        (["--hand-back", -1], "hand_back is seconds"),
    ],
)
def test_bad_options_say_what_is_wrong_and_make_no_store(path, words, message):
    done = run("collect", path, *WOOD, "--mode", "human", "--port", 0, *words, status=2)
    assert message in done.stderr
    assert not path.exists()


def test_an_env_with_nothing_to_see_is_refused(path):
    refusal = pytest.raises(demoreel.InputError, match="render_mode=rgb_array")
    with demoreel.PlayPage(port=0) as page, refusal:
        demoreel.collect_episodes(gym.make("CartPole-v1"), path, mode="human", human=page)


def test_a_port_that_is_taken_is_refused_if_it_was_asked_for_and_else_avoided(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as rival:
        port = rival.getsockname()[1]
        with pytest.raises(demoreel.InputError, match="in use"):
            demoreel.PlayPage(port=port)
        monkeypatch.setattr("demoreel.web.play.USUAL_PORT", port)
        with demoreel.PlayPage() as page:
            assert f":{port}/" not in page.url
