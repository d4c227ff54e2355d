"""Pushing with the real client, to a stand-in for the Hub."""

import itertools
import json
import shutil
import threading
import time

import datasets
import pytest
import yaml

import demoreel
from demoreel import Curator, InputError, StoreError
from demoreel.dataset.publishing import changes, stores
from demoreel.dataset.writing import packing
from hub import RefusalError
from machine import command, run_process, running
from stores import assert_same, flip, record

URL = "hf://datasets/me/wood"


def commits(hub):
    return [path for _, path in hub.changes() if "/commit/" in path]


@pytest.fixture
def small(monkeypatch):
    """A shard has about two episodes, and a commit one shard."""
    monkeypatch.setattr(packing, "USUAL_STEPS", 12)
    monkeypatch.setattr(changes, "FILES_IN_A_COMMIT", 5)


def frames_in(names):
    return [name for name in names if "/c." in name]


def failing(status, message, when, headers=()):
    """For `before` or `after`: refuses the commits whose numbers `when` accepts."""
    numbers = itertools.count()

    def check(method, path):
        if "/commit/" in path and when(next(numbers)):
            raise RefusalError(status, message, headers=headers)

    return check


def test_a_store_is_private_unless_told_and_its_history_is_never_opened(stamped, hub):
    demoreel.push(stamped, "me/wood")
    assert hub.repos["me/wood"].private
    assert_same(demoreel.open(URL), demoreel.open(stamped))
    demoreel.push(stamped, "https://huggingface.co/datasets/me/open", public=True)
    with pytest.raises(InputError, match="would open its history"):
        demoreel.push(stamped, "me/wood", public=True)
    assert not hub.repos["me/open"].private
    with pytest.raises(InputError, match=r"me/open is public.*--public"):
        demoreel.push(stamped, "me/open")


def test_a_dry_run_lists_what_a_push_then_does_and_changes_nothing(stamped, hub):
    said = run_process("push", stamped, "me/wood", "--dry-run").stdout
    assert (hub.changes(), hub.repos) == ([], {})
    done = json.loads(run_process("push", stamped, "me/wood", "--json").stdout)
    assert [line[2:] for line in said.splitlines() if line[:1] == "+"] == done["uploaded"]
    files = hub.repos["me/wood"].files
    assert sorted(done["uploaded"]) == sorted(files.keys() - {".gitattributes"})
    assert done["bytes"] == sum(len(files[name]) for name in done["uploaded"])


def test_a_later_push_sends_only_what_is_new(path, hub, small):
    store = record(path, range(6))
    assert len(frames_in(demoreel.push(path, "me/wood").uploaded)) == 3
    hub.requests.clear()
    assert (demoreel.push(path, "me/wood").uploaded, hub.changes()) == ([], [])
    curator = Curator(path)
    for change, sent, deleted in (
        (lambda: record(path, [6]), 1, 0),
        (lambda: curator.tag(store[0], "good"), 0, 0),
        (lambda: demoreel.compact(path), 0, 0),
        (lambda: curator.drop(store[2]), 1, 1),
        (lambda: curator.undrop(store[2]), 1, 0),
        (lambda: demoreel.relabel(store[5], reward=lambda episode: episode["rewards"] + 1), 1, 1),
    ):
        change()
        result = demoreel.push(path, "me/wood")
        assert (len(frames_in(result.uploaded)), len(frames_in(result.deleted))) == (sent, deleted)
        assert_same(demoreel.open(URL), demoreel.open(path))
        assert demoreel.check(URL).ok


def test_shards_grow_so_that_a_large_store_has_few_files(path, hub, small, monkeypatch):
    monkeypatch.setattr(stores, "USUAL_FILES", 15)
    monkeypatch.setattr(stores, "ROWS_AN_ENTRY", 4)
    record(path, range(24))
    assert len(frames_in(demoreel.push(path, "me/wood").uploaded)) == 3
    assert_same(demoreel.open(URL), demoreel.open(path))
    assert demoreel.check(URL).ok


def test_a_reader_sees_the_old_store_or_the_new_after_every_commit(stamped, hub, small):
    demoreel.push(stamped, "me/wood")
    old, pushed = demoreel.open(stamped), set(hub.repos["me/wood"].commits)
    record(stamped, range(3, 8))
    Curator(stamped).drop(old[0])
    demoreel.push(stamped, "me/wood")
    new, seen = demoreel.open(stamped), []
    for commit in (commit for commit in hub.repos["me/wood"].commits if commit not in pushed):
        store = demoreel.open(f"{URL}@{commit}")
        assert_same(store, old if len(store) == len(old) else new)
        seen.append(len(store))
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == (len(old), len(new))


def test_a_killed_push_goes_on_with_nothing_sent_twice(stamped, hub):
    reached, killed = threading.Event(), threading.Event()

    def hold(method, path):
        if "/commit/" in path and not killed.is_set():
            reached.set()
            killed.wait(60)
            raise RefusalError(500, "Too late")

    hub.before = hold
    with running(command("push", stamped, "me/wood")) as process:
        assert reached.wait(60)
        process.kill()
        killed.set()
    with pytest.raises(StoreError, match="holds no demoreel store"):
        demoreel.open(URL)
    demoreel.push(stamped, "me/wood")
    blobs = [path for method, path in hub.changes() if method == "PUT"]
    assert len(blobs) == len(set(blobs)) > 0
    assert_same(demoreel.open(URL), demoreel.open(stamped))


def test_the_quota_of_commits_is_waited_out_for_as_long_as_the_hub_says(
    stamped, hub, small, caplog
):
    hub.quota, hub.period = 2, 2
    demoreel.push(stamped, "me/wood")
    assert "The Hub is busy. Going on in" in caplog.text
    assert len(commits(hub)) - len(hub.commit_times) == (len(hub.commit_times) - 1) // 2
    assert demoreel.check(URL).ok


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"RateLimit": '"api";r=0;t=150'}, 150),
        ({"RateLimit": '"api";r=7;t=150'}, 0),
        ({"Retry-After": "Thu, 01 Jan 1970 00:00:00 GMT"}, 0),
    ],
)
def test_other_ways_to_say_how_long_are_honoured(stamped, hub, monkeypatch, headers, seconds):
    waits, now = [], time.monotonic
    monkeypatch.setattr(time, "sleep", waits.append)
    monkeypatch.setattr(time, "monotonic", lambda: now() + sum(waits))
    hub.before = failing(429, "Busy", lambda number: not number, headers)
    demoreel.push(stamped, "me/wood")
    assert sum(waits) == pytest.approx(seconds, abs=1)


def test_each_commit_has_its_own_retries(path, hub, small):
    record(path, range(10))
    hub.before = failing(503, "Busy", lambda number: number % 3 < 2)
    demoreel.push(path, "me/wood")
    assert len(commits(hub)) == 3 * len(hub.commit_times) > 12


def test_a_push_that_another_commit_overtakes_is_planned_again(stamped, hub, small):
    def edit_once(method, path):
        if "/commit/" in path and len(commits(hub)) == 2:
            repo = hub.repos["me/wood"]
            repo.commit(repo.at()[1] | {"LICENSE": (b"Theirs", False)})

    hub.before = edit_once
    demoreel.push(stamped, "me/wood")
    assert (demoreel.check(URL).ok, hub.repos["me/wood"].files["LICENSE"]) == (True, b"Theirs")


@pytest.mark.parametrize(
    ("hook", "status"), [("before", 503), ("before", 429), ("before", 412), ("after", 504)]
)
def test_a_commit_that_fails_or_whose_reply_is_lost_is_made_once(stamped, hub, small, hook, status):
    setattr(hub, hook, failing(status, "Busy", lambda number: number == 1))
    demoreel.push(stamped, "me/wood")
    assert len(hub.commit_times) == 3
    assert demoreel.check(URL).ok


def test_a_failure_that_lasts_is_named(stamped, hub, small):
    hub.before = failing(503, "Busy", lambda number: number > 0)
    with pytest.raises(StoreError, match=r"\(Busy\). Try again later. What was uploaded stays"):
        demoreel.push(stamped, "me/wood")
    hub.before = failing(403, "Private repository storage limit reached", lambda number: True)
    hub.requests.clear()
    with pytest.raises(StoreError, match="storage limit reached"):
        demoreel.push(stamped, "me/wood")
    assert len(commits(hub)) == 1


@pytest.mark.parametrize("token", [None, "hf_wrong"])
def test_a_missing_or_wrong_token_gives_the_remedy(stamped, monkeypatch, token):
    monkeypatch.setenv("HF_TOKEN", token) if token else monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(StoreError, match="hf auth login"):
        demoreel.push(stamped, "me/wood")


def test_a_repository_that_holds_something_else_is_left_alone(stamped, tmp_path, hub):
    older = shutil.copytree(stamped, tmp_path / "older")
    forked = shutil.copytree(stamped, tmp_path / "forked")
    for path, seed in ((stamped, 3), (forked, 4)):
        record(path, [seed])
    demoreel.export_episodes(stamped, export := tmp_path / "export", "hf")
    demoreel.push(stamped, "me/wood")
    demoreel.push(export, "me/steps")
    hub.requests.clear()
    for path, repo in ((older, "wood"), (forked, "wood"), (export, "wood"), (stamped, "steps")):
        with pytest.raises(InputError, match="Push to a new repository"):
            demoreel.push(path, f"me/{repo}")
    assert not hub.changes()


def test_damage_is_not_published(stamped, hub):
    episode = demoreel.open(stamped)[1]
    flip(next(stamped.glob(f"shards/{episode.id}/arrays.zarr/*/c.*")), 400)
    with pytest.raises(demoreel.DamageError, match=f"{episode.id}.*No new version"):
        demoreel.push(stamped, "me/wood")
    assert (
        "Nothing was pushed"
        in run_process("push", stamped, "me/wood", "--format=hf", status=1).stderr
    )
    assert not hub.repos


@pytest.mark.parametrize(
    ("limit", "most", "words"),
    [
        ("MOST_FILES", 4, "5 files"),
        ("MOST_IN_A_FOLDER", 3, "5 entries in shards/"),
        ("MOST_BYTES", 999, "bytes in shards/"),
    ],
)
def test_what_the_hub_would_not_take_is_refused_first(
    stamped, hub, monkeypatch, limit, most, words
):
    monkeypatch.setattr(changes, limit, most)
    with pytest.raises(InputError, match=f"{words}.*new repository"):
        demoreel.push(stamped, "me/wood")
    assert not hub.changes()


@pytest.mark.parametrize("name", ["wood", "me/a/b", "me/../x", "me/a--b", "me/wood@v1", ""])
def test_a_wrong_name_reaches_no_server(stamped, hub, name):
    with pytest.raises(InputError):
        demoreel.push(stamped, name)
    assert not hub.requests


def test_a_card_is_written_once_and_the_stores_own_comes_first(stamped, hub):
    demoreel.push(stamped, "me/wood")
    repo = hub.repos["me/wood"]
    assert f'demoreel.open("{URL}")' in repo.files["README.md"].decode()
    repo.commit(repo.at()[1] | {"README.md": (b"Edited on the Hub", False)})
    assert not demoreel.push(stamped, "me/wood").uploaded
    (stamped / "README.md").write_text("Caf\u00e9", "latin-1")
    with pytest.raises(InputError, match=r"README\.md is not UTF-8"):
        demoreel.push(stamped, "me/wood")
    (stamped / "README.md").write_text("Our own", "utf-16")
    demoreel.push(stamped, "me/wood")
    assert repo.files["README.md"] == b"Our own"


def test_an_export_is_pushed_whole_and_its_stale_files_go(stamped, tmp_path, hub):
    Curator(stamped).split(0.4)
    run_process("push", stamped, "me/steps", "--format", "hf", "--license", "mit")
    repo = hub.repos["me/steps"]
    assert b"load_dataset('me/steps', " in repo.files["README.md"]
    assert (
        "Nothing is new"
        in run_process("push", stamped, "me/steps", "--format=hf", "--license=mit").stdout
    )
    theirs = {"paper/figure.txt", "data/extra.parquet", "preview/trailer.png"}
    repo.commit(repo.at()[1] | dict.fromkeys(theirs, (b"Theirs", False)))
    chosen = demoreel.open(stamped).where("'train' in tags")
    demoreel.export_episodes(chosen, export := tmp_path / "steps", "hf")
    (export / ".DS_Store").touch()
    (export / "data/private.txt").touch()
    result = demoreel.push(export, "me/steps")
    assert "data/validation-00000.parquet" in result.deleted
    assert result.notes == ["Left out, as no part of the export: data/private.txt."]
    for name, data in repo.files.items():
        (tmp_path / "fetched" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "fetched" / name).write_bytes(data)
    own = {str(file.relative_to(export)) for file in export.rglob("*") if file.is_file()}
    assert repo.files.keys() ^ own == {
        ".DS_Store",
        "data/private.txt",
        ".gitattributes",
        *theirs,
    }
    steps = datasets.load_dataset(str(tmp_path / "fetched"), cache_dir=tmp_path / "read")
    assert steps.num_rows == {"train": chosen.lengths.sum()}


def test_a_lerobot_export_has_its_versions_tag_on_the_last_commit(stamped, tmp_path, hub):
    for name in ("first", "second"):
        demoreel.export_episodes(
            record(stamped, [9]), tmp_path / name, "lerobot", lerobot_version="v2.1"
        )
        demoreel.push(tmp_path / name, "me/robot")
        refs = hub.repos["me/robot"].refs
        assert refs["v2.1"] == refs["main"]


@pytest.mark.parametrize(("format", "files"), [("mp4", 1), ("webdataset", 2)])
def test_what_an_earlier_export_had_does_not_stay(stamped, tmp_path, hub, format, files):
    for name, episodes, readers in (("all", slice(3), 4), ("one", slice(1), 2)):
        options = {"readers": readers} if format == "webdataset" else {}
        demoreel.export_episodes(
            demoreel.open(stamped)[episodes], tmp_path / name, format, **options
        )
        demoreel.push(tmp_path / name, "me/wood")
    pushed = hub.repos["me/wood"].files
    assert sum(name.endswith((".mp4", ".tar")) for name in pushed) == files
    assert format == "mp4" or b"--repo-type dataset --local-dir one`" in pushed["README.md"]


def test_another_stores_export_is_replaced_only_when_told(stamped, tmp_path, hub):
    demoreel.export_episodes(stamped, tmp_path / "first", "hf")
    demoreel.export_episodes(record(tmp_path / "other", [7]), tmp_path / "second", "hf")
    demoreel.export_episodes(stamped, tmp_path / "third", "mp4")
    demoreel.push(tmp_path / "first", "me/wood")
    for name in ("second", "third"):
        with pytest.raises(InputError, match="--replace"):
            demoreel.push(tmp_path / name, "me/wood")
    demoreel.push(tmp_path / "third", "me/wood", replace=True)
    repo = hub.repos["me/wood"]
    assert not any("/" in name for name in repo.files)
    repo.commit({"data/train-00000.parquet": (b"Not ours", True)})
    with pytest.raises(InputError, match="holds something else"):
        demoreel.push(tmp_path / "first", "me/wood", replace=True)


@pytest.mark.parametrize("fault", ["missing", "has changed", "leads out of the folder"])
def test_an_export_that_is_not_as_it_was_written_is_refused(stamped, tmp_path, hub, fault):
    demoreel.export_episodes(stamped, export := tmp_path / "steps", "hf")
    moved = (file := export / "data/train-00000.parquet").rename(tmp_path / "moved")
    if fault == "has changed":
        file.write_bytes(moved.read_bytes()[:100])
    elif fault != "missing":
        file.symlink_to(moved)
    with pytest.raises(InputError, match=f"train-00000.parquet: .*{fault}"):
        demoreel.push(export, "me/steps")
    assert not hub.changes()


def test_files_that_the_hub_passes_over_are_not_called_uploaded(stamped, hub):
    demoreel.push(stamped, "me/wood")
    repo = hub.repos["me/wood"]
    repo.commit(repo.at()[1] | {".gitignore": (b"shards/", False)})
    with pytest.raises(StoreError, match=r"passed over shards/.*\.gitignore"):
        demoreel.push(record(stamped, [3]).path, "me/wood")


def test_what_a_push_that_was_cut_short_left_goes_and_the_users_files_stay(
    stamped, tmp_path, hub, small
):
    for name, readers in (("first", 2), ("cut", 12), ("last", 1)):
        demoreel.export_episodes(stamped, tmp_path / name, "webdataset", readers=readers)
    demoreel.push(tmp_path / "first", "me/wood")
    repo = hub.repos["me/wood"]
    repo.commit(repo.at()[1] | {"extra.tar": (b"Theirs", False)})
    hub.before = failing(403, "No", lambda number: number == 2)
    with pytest.raises(StoreError):
        demoreel.push(tmp_path / "cut", "me/wood")
    assert "train-000003.tar" in repo.files
    demoreel.push(tmp_path / "last", "me/wood")
    assert {name for name in repo.files if "tar" in name or "pending" in name} == {
        "extra.tar",
        "train-000000.tar",
    }


def test_a_licence_that_the_hub_does_not_know_is_named_as_it_wants(stamped, hub):
    run_process(
        "push", stamped, "me/wood", "--format", "hf", "--license", "Acme Research Licence 1.0"
    )
    header = yaml.safe_load(hub.repos["me/wood"].files["README.md"].split(b"---\n")[1])
    assert (header["license"], header["license_name"]) == ("other", "acme-research-licence-1.0")


def test_a_store_with_no_episodes_can_be_pushed(path):
    demoreel.push(record(path, []).path, "me/wood")
    assert (len(demoreel.open(URL)), demoreel.check(URL).ok) == (0, True)
