"""The commands that edit and tidy a store."""

import json
import shlex

import pytest
from click.testing import CliRunner

import demoreel
from demoreel.cli import commands
from machine import run
from stores import assert_sound, files_of, record


def quickly(*words):
    """In this process."""
    done = CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def test_each_command_does_its_edit(stamped, tmp_path):
    first, second, third = (episode.id for episode in demoreel.open(stamped))
    quickly("tag", stamped, "--where", "length > 5", "--add", "long", "--add", "new")
    quickly("tag", stamped, third, "--remove", "new")
    quickly("note", stamped, first, "\x1b[2Jshaky")
    quickly("note", stamped, third, "turns", "--start", 2)
    quickly("trim", stamped, third, "--start", 1, "--stop", 4)
    said = run("drop", stamped, second).stdout
    assert second in quickly("ls", stamped, "--dropped")
    assert quickly("ls", stamped).splitlines()[-1].split()[:3] == ["1", third, "3"]
    assert "dropped       1\n" in quickly("info", stamped)
    quickly(*shlex.split(said.partition("demoreel ")[2]))
    store = assert_sound(stamped)
    assert [episode.tags for episode in store] == [(), ("long", "new"), ("long",)]
    assert store[third]["caption"].tolist() == [None, "turns", "turns"]
    log = quickly("log", stamped)
    assert ("\x1b" in log, r"\x1b[2Jshaky" in log, "version 10, drop" in log) == (False, True, True)
    assert len(json.loads(quickly("ls", stamped, "--version", 3, "--json"))) == 2

    record(tmp_path / "more", [3, 4])
    assert "Merged 1 episode into" in quickly(
        "merge", stamped, tmp_path / "more", "--where", "seed = 4"
    )
    assert "3 train, 1 validation" in quickly("split", stamped, "--validation", 0.25)
    assert "4 shards became 1" in quickly("compact", stamped)
    assert json.loads(quickly("restore", stamped, 4, "--json"))["operation"] == "restore"
    assert assert_sound(stamped).lengths.tolist() == [5, 6, 7]


def test_an_edit_counts_dropped_episodes_apart(stamped):
    first = demoreel.open(stamped)[0].id
    quickly("split", stamped, "--validation", 0.01)
    assert quickly("drop", stamped, first).startswith("Dropped 1 episode.\nTo take")
    said = quickly("split", stamped, "--validation", 0.99, "--again")
    assert "to 2 episodes (2 validation).\nThat also changed 1 dropped episode." in said
    assert "Changed 2 episodes back" in quickly("undo", stamped, demoreel.open(stamped).version)
    assert "tags of 1 dropped episode (+old).\nTo take" in quickly(
        "tag", stamped, first, "--add", "old"
    )
    assert "Brought back 1 episode." in quickly("drop", stamped, first, "--undo")


def test_a_success_is_not_summed_up_as_truncated(path, tmp_path):
    with demoreel.Writer(path) as writer:
        writer.add([[0.0], [1.0]], [[1.0]], success=True)
        with writer.episode() as episode:
            episode.step([2.0], [1.0])
            episode.end([3.0], success=True)
        writer.add([[4.0], [5.0]], [[1.0]], success=False)
    assert "stopped with success (2 episodes), truncated (1 episode)" in quickly("info", path)
    assert json.loads(quickly("info", path, "--json"))["end_reasons"] == {"truncated": 3}
    demoreel.export_episodes(path, tmp_path / "out", "hf")
    assert "stopped with success" in (tmp_path / "out/README.md").read_text()


def test_gc_deletes_only_when_told_to(stamped):
    dropped = demoreel.open(stamped)[0].id
    quickly("drop", stamped, dropped)
    before = files_of(stamped)
    assert "see --keep-days" in quickly("gc", stamped, "--yes")
    said = quickly("gc", stamped, "--keep-days", 0)
    assert (dropped in said, "Nothing was deleted" in said) == (True, True)
    assert json.loads(quickly("gc", stamped, "--keep-days", 0, "--json"))["shards"] == [dropped]
    assert files_of(stamped) == before
    assert "Deleted 1 shard." in quickly("gc", stamped, "--keep-days", 0, "--yes")
    assert not (stamped / "shards" / dropped).exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["drop"], "either ids or --where"),
        (["drop", "ID", "nope"], "no episode 'nope', so nothing was changed"),
        (["drop", "--where", "__import__('os')"], "cannot be read"),
        (["trim", "ID", "--start", "4", "--stop", "2"], "must be from 5 to 5, not 2"),
        (["gc", "--keep-days", "nan"], "a number of days"),
    ],
)
def test_a_mistake_exits_2_and_commits_nothing(stamped, words, message):
    before, key = files_of(stamped), demoreel.open(stamped)[0].id
    given = [key if word == "ID" else word for word in words[1:]]
    assert message in run(words[0], stamped, *given, status=2).stderr
    assert files_of(stamped) == before
