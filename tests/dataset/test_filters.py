import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import demoreel
import envs  # noqa: F401
from demoreel import InputError
from envs import StampEnv, stamp_policy
from machine import run


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Seeds 0 to 3, of 5, 6, 7 and 2 steps. The last was cut short."""
    path = tmp_path_factory.mktemp("filters") / "store"
    for seed, facts in enumerate(
        [
            {"task": "Cut AND dig.", "metadata": {"rig": {"name": "left"}, "take": 1}},
            {"task": "Don't fall.", "metadata": {"take": 2, "my key": [4]}, "round": 1},
            {"mode": "dagger", "expert": stamp_policy, "round": 2},
            {"max_steps": 2},
        ]
    ):
        demoreel.collect_episodes(StampEnv(), path, policy=stamp_policy, seed=seed, **facts)
    return demoreel.open(path)


@pytest.mark.parametrize(
    ("text", "seeds"),
    [
        ("success and length < 7", [0, 1]),
        ("not success", [3]),
        ("steps > 6", [2]),
        ("5 < length <= 7", [1, 2]),
        ("round >= 1", [1, 2]),
        ("not round >= 2", [0, 1, 3]),
        ("round != 1", [0, 2, 3]),
        ("seed in [0, 3] or mode == 'dagger'", [0, 2, 3]),
        ("end_reason not in ('terminated')", [3]),
        ("'AND' in task", [0]),
        ('task == "Don\'t fall."', [1]),
        ("metadata.take > 1 or metadata.rig.name == 'left'", [0, 1]),
        ("metadata['my key'][0] == 4", [1]),
        ("'rig' in metadata", [0]),
        ("'TimeLimit' in wrappers", []),
        ("success = TRUE AND round IS NOT NULL", [1, 2]),
        ("  mode <> \u201cagent\u201d ||\n\u00a0length<3 ", [2, 3]),
    ],
)
def test_a_filter_keeps_the_right_episodes(store, text, seeds):
    assert [episode.seed for episode in store.where(text)] == seeds


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("lenght < 5", "'lenght'.*length"),
        ("mode == human", "write 'human'"),
        ("mode == 'humen'", "never 'humen'.*human"),
        ("length < '5'", "a number"),
        ("success == 'true'", "true or false"),
        ("task == 1234", "in quotes"),
        ("task.upper", "no parts"),
        ("3 in length", "cannot hold"),
        ("length < null", "an order"),
        ("length <", "cannot be read"),
        ("", "cannot be read"),
        ("seed == {[1]}", "cannot be read"),
        ("open('ran', 'w')", "cannot be read"),
        ("length < open('ran', 'w')", "cannot be read"),
        pytest.param("not " * 20_000 + "success", "cannot be read", id="deep"),
        pytest.param("x" * 200_000, "100,000 characters", id="long"),
    ],
)
def test_a_wrong_filter_is_refused_by_name_and_runs_nothing(
    store, text, named, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=named):
        store.where(text)
    assert not any(tmp_path.iterdir())


WORDS = "success length task wrappers metadata . take [ ] ( ) , - 1 'a' null == < in is not and or"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=7))
def test_any_text_gives_a_view_or_an_input_error(store, words):
    text = " ".join(words)
    try:
        kept = store.where(text)
    except InputError:
        return
    assert len(kept) + len(store.where(f"not ({text})")) == len(store)


def test_it_serves_the_loader_and_the_commands(store):
    assert len(demoreel.WindowDataset(store.where("seed > 1").where("success"))) == 7
    with pytest.raises(InputError, match="the filter 'seed > 9' kept none"):
        demoreel.WindowDataset(store.where("seed > 9"))
    (row,) = run("ls", store.path, "--where", "seed == 2").stdout.splitlines()[1:]
    assert row.split()[:2] == ["2", store[2].id]


@pytest.mark.parametrize(
    "text",
    [
        "'left' in metadata.cameras",
        "env_args.shape == (8, 12, 3) and env_args.shape == [8, 12, 3]",
        "12 in env_args.shape and env_args.shape[0] < 9",
        "metadata.limit == inf and metadata.limit > 1e300 and metadata.limit != -inf",
        "metadata.goal == (1, 2)",
        "metadata.by_number[3] == 'c'",
        "not metadata.nothing",
    ],
)
def test_values_that_json_lacks_are_compared_as_they_were_given(path, text):
    metadata = {"cameras": ("left", "right"), "limit": math.inf, "goal": np.array([1, 2])}
    metadata |= {"by_number": {3: "c"}, "nothing": ()}
    env = gym.make("tests/Stamp-v0", shape=(8, 12, 3))
    (episode,) = demoreel.collect_episodes(env, path, policy="random", metadata=metadata)
    assert episode.env_args == {"shape": (8, 12, 3)}
    store = demoreel.open(path)
    assert (len(store.where(text)), len(store.where(f"not ({text})"))) == (1, 0)
