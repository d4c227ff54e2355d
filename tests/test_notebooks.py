import base64
import io
import re

import av
import gymnasium as gym
import numpy as np

import demoreel
from numbered import LENGTHS, arm, joints
from stores import record

MARKUP = "<script>alert(1)</script>"


def test_a_store_is_a_table_of_facts(path):
    arm(path)
    demoreel.annotate(path, "effort", lambda episode: 2.0 * len(episode))
    table = (store := demoreel.open(path)).to_pandas()
    assert table.index.tolist() == store.ids
    assert table["length"].tolist() == list(LENGTHS)
    assert table.loc[store[1].id, ["task", "effort", "total_reward"]].tolist() == [
        "put it down",
        18,
        36,
    ]
    assert store.where("length > 99").to_pandas().empty


def test_a_large_seed_is_not_rounded_beside_a_missing_one(path):
    demoreel.collect_episodes(gym.make("CartPole-v1"), path, policy="random", seed=2**63 + 1)
    demoreel.collect_episodes(gym.make_vec("CartPole-v1", 1), path, policy="random")
    assert demoreel.open(path)[1].seed is None
    assert demoreel.open(path).to_pandas()["seed"].iloc[0] == 2**63 + 1


def test_an_episode_is_a_table_of_steps_with_no_pictures_and_no_empty_column(path):
    episode = arm(path, names={"joints": ["hip", "knee", "toe"]})[1]
    table = episode.to_pandas()
    np.testing.assert_array_equal(table["obs_joints.knee"], joints(1)[:-1, 1])
    np.testing.assert_array_equal(table["label_controls.0"], joints(1)[1:, 0])
    assert not [name for name in table if "front" in name or table[name].isna().all()]
    assert episode.to_pandas("obs_front")["obs_front"][4].shape == (16, 16, 3)


def test_they_show_as_tables_and_a_video_in_which_text_stays_text(path):
    store = arm(path, tasks=[MARKUP, "a", "b"], names={"joints": [MARKUP, "b", "c"]})
    for page in (store._repr_html_(), shown := store[0]._repr_html_()):
        assert "<script>" not in page
        assert "&lt;script&gt;" in page
        assert "<table" in page
    data = base64.b64decode(re.search('base64,([^"]+)', shown)[1])
    with av.open(io.BytesIO(data)) as video:
        assert len(list(video.decode(video=0))) == LENGTHS[0] + 1


def test_a_large_store_shows_its_ends(path):
    store = record(path, range(13))
    page = store._repr_html_()
    assert [key in page for key in store.ids] == [True] * 5 + [False] * 3 + [True] * 5
    assert "13 episodes" in page
