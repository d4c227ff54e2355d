"""The start of an id serves wherever an id does."""

import pytest

import demoreel
from demoreel.dataset.storage import disk
from machine import run
from stores import record

IDS = ["1e5a0000000000aa", "1e5b0000000000bb", "20000000000000cc", "0123456700000000"]


@pytest.fixture
def store(path, monkeypatch):
    for seed, key in enumerate(IDS):
        monkeypatch.setattr("demoreel.collect.recording.episodes.new_id", lambda key=key: key)
        record(path, [seed])
    monkeypatch.setattr("demoreel.collect.recording.episodes.new_id", disk.new_id)
    return demoreel.open(path)


def test_a_store_and_its_views_take_a_prefix(store):
    assert store["1e5a"].id == store[" 1E5A0000\n"].id == IDS[0]
    assert [episode.id for episode in store.select(["1e5b", "20"])] == IDS[1:3]
    assert ["1e5a" in store, "1e5" in store, "" in store, "ff" in store] == [True, *[False] * 3]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("id == '1e5a'", [0]),
        ("'1e5a' == id", [0]),
        ("id = 1e5b0000", [1]),
        ("id == 01234567 or id=20", [2, 3]),
        ("id in (1e5a, 01234567)", [0, 3]),
        ("id not in ['1e5a', '20']", [1, 3]),
        ("01234567", [3]),
        ("'5a' in id", [0]),
        ("task == 'id == 20' or id == ffff", []),
    ],
)
def test_a_filter_takes_a_prefix_with_or_without_quotes(store, text, found):
    assert [episode.id for episode in store.where(text)] == [IDS[at] for at in found]


def test_a_prefix_that_could_mean_two_episodes_changes_nothing(store, path):
    curator = demoreel.Curator(path)
    curator.drop("1e5b")  # It still counts, or the same prefix would now mean another episode.
    for call in (curator.drop, curator.store.__getitem__):
        with pytest.raises(KeyError, match="2 ids begin with '1e5'"):
            call("1e5")
        with pytest.raises(KeyError, match="the one that `demoreel ls` numbers 2"):
            call("2")
    with pytest.raises(demoreel.InputError, match="2 ids begin"):
        store.where("id == '1e5'")
    assert demoreel.open(path).version == store.version + 1


def test_the_commands_take_a_prefix(store, path):
    run("trim", path, "1e5a", "--start", 1)
    run("drop", path, "1e5b", "20")
    run("drop", path, "20", "--undo")
    run("branch", path, "1e5a", "--step", 1, "--policy", "random", "--import", "envs")
    run("replay", path, "0123", "--import", "envs")
    now = demoreel.open(path)
    assert [episode.id for episode in now[:3]] == [IDS[0], *IDS[2:]]
    assert list(now.where("parent_id == 1e5a")) == [now[3]]
