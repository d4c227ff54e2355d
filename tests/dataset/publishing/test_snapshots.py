"""Reading a published store with the real client, from a stand-in for the Hub."""

import shutil

import pytest
import torch
from huggingface_hub import constants, snapshot_download
from torch.utils.data import DataLoader

import demoreel
from demoreel import Curator, StoreError
from demoreel.dataset.writing import packing
from hub import RefusalError
from machine import run_process
from stores import assert_same, assert_stamped, forge, record

URL = "hf://datasets/me/wood"


@pytest.fixture
def local(stamped, hub, monkeypatch):
    """It is published with a shard for each episode."""
    monkeypatch.setattr(packing, "USUAL_STEPS", 1)
    demoreel.push(stamped, "me/wood")
    hub.requests.clear()
    return demoreel.open(stamped)


def shard_of(position):
    return demoreel.open(URL)._fact("shard")[position].as_py()


def test_each_file_is_fetched_when_first_needed_and_only_once(local, hub):
    store = demoreel.open(URL)
    assert [name.split(".")[-1] for name in hub.downloaded()] == ["json", "json", "parquet"]
    assert list(store) == list(local)
    name = f"shards/{shard_of(1)}/steps.parquet"
    hub.requests.clear()
    store[1]["rewards"]
    assert hub.downloaded() == [name]
    assert_stamped(store[1])
    assert len(hub.downloaded()) == 2
    hub.requests.clear()
    assert_stamped(demoreel.open(URL)[1])
    assert [method for method, _ in hub.requests] == ["GET", "HEAD"]
    assert not hub.downloaded()


def test_a_later_push_costs_only_its_new_files_and_disturbs_no_reader(local, hub):
    pinned = demoreel.open(URL)
    assert_stamped(pinned[0])
    Curator(local).drop(local[2])
    new = record(local.path, [5])[-1]
    demoreel.push(local.path, "me/wood")
    hub.requests.clear()
    latest = demoreel.open(URL)
    assert_same(latest[::2], [local[0], new])
    asked = {path.split("/")[7] for _, path in hub.requests if "/shards/" in path}
    assert asked == {shard_of(2)}
    assert_stamped(pinned[2])


def test_what_was_fetched_before_a_later_commit_still_reads_offline(local, monkeypatch):
    assert_stamped(demoreel.open(URL)[0])
    demoreel.push(record(local.path, [5]).path, "me/wood")
    demoreel.open(URL)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    store = demoreel.open(URL)
    assert_stamped(store[0])
    assert len(demoreel.WindowDataset(store[:1])[:]["obs_rgb"]) == len(store[0])


def test_the_clients_own_download_opens_from_any_cache(local, tmp_path):
    folder = snapshot_download("me/wood", repo_type="dataset", cache_dir=tmp_path / "elsewhere")
    assert demoreel.check(folder).ok
    assert_same(demoreel.open(folder), local)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_the_loaders_workers_fetch_only_the_keys_asked_for(local, hub, start):
    for keys, files in ((["label_actions"], 3), (["obs_rgb"], 6)):
        data, wanted = (demoreel.WindowDataset(s, window=2, keys=keys) for s in (URL, local))
        workers = {"num_workers": 2, "multiprocessing_context": start} if files == 6 else {}
        served = torch.cat([batch[keys[0]] for batch in DataLoader(data, 4, **workers)])
        assert torch.equal(served, torch.stack([wanted[at][keys[0]] for at in range(len(wanted))]))
        assert len([name for name in hub.downloaded() if "shards" in name]) == files


def test_what_has_been_fetched_reads_offline_and_the_rest_is_not_called_damage(local, monkeypatch):
    assert_stamped(demoreel.open(URL)[0])
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    store = demoreel.open(URL)
    assert_stamped(store[0])
    with pytest.raises(StoreError, match="HF_HUB_OFFLINE is set") as raised:
        store[1]["rewards"]
    assert not isinstance(raised.value, demoreel.DamageError)


def test_a_hub_that_is_down_is_warned_of_and_the_cache_is_served(local, hub):
    def down(method, path):
        raise RefusalError(503, "Down")

    demoreel.open(URL)
    hub.before = down
    with pytest.warns(UserWarning, match="may be out of date"):
        assert len(demoreel.open(URL)) == 3


def test_the_commands_read_it(local, tmp_path):
    assert "no damage" in run_process("check", URL).stdout
    assert "3 exact" in run_process("replay", URL, "--import", "envs").stdout
    assert [version.operation for version in demoreel.history(URL)] == ["create", *["publish"] * 2]
    demoreel.merge(URL, tmp_path / "mine")
    shutil.rmtree(tmp_path / "cache")
    assert_same(demoreel.open(tmp_path / "mine"), local)


def test_a_folder_uploaded_by_other_means_opens_too(local, hub):
    files = (file for file in local.path.rglob("*") if file.is_file())
    hub.repos["me/wood"].commit(
        {str(file.relative_to(local.path)): (file.read_bytes(), False) for file in files}
    )
    assert_same(demoreel.open(URL), local)


def test_it_cannot_be_changed(local):
    store = demoreel.open(URL)
    for attempt in (
        lambda: Curator(URL).drop(store[0]),
        lambda: demoreel.compact(URL),
        lambda: demoreel.relabel(URL, reward=lambda episode: episode["rewards"]),
        lambda: demoreel.find_garbage(store.path),
        lambda: demoreel.recover(store.path),
        lambda: record(store.path, [7]),
    ):
        with pytest.raises(StoreError, match=f"can only be read.*demoreel merge FOLDER {URL}"):
            attempt()
    with pytest.raises(demoreel.InputError, match="demoreel push"):
        record(URL, [7])
    assert {file.name for file in store.path.iterdir()} == {"log"}


def test_bytes_that_the_hub_gets_wrong_are_damage(local, hub):
    repo, name = hub.repos["me/wood"], f"shards/{shard_of(1)}/steps.parquet"
    repo.commit(repo.at()[1] | {name: (repo.files[name][:-1] + b"?", True)})
    assert [problem.episode_id for problem in demoreel.check(URL).problems] == [local[1].id]


def test_a_name_in_its_log_cannot_leave_the_folder(stamped, hub):
    def add_file(commit):
        commit["add"][0]["files"]["../../../../secret"] = {"size": 1, "checksums": []}

    forge(stamped, 4, add_file)
    demoreel.push(record(stamped.parent / "any", [0]).path, "me/wood")
    files = (file for file in stamped.rglob("*") if file.is_file())
    hub.repos["me/wood"].commit(
        {str(f.relative_to(stamped)): (f.read_bytes(), False) for f in files}
    )
    (problem,) = demoreel.check(URL).problems
    assert "leads out of the folder" in problem.message
    assert not any("secret" in path for _, path in hub.requests)


def test_a_folder_that_only_looks_like_the_caches_calls_no_server(local, hub, tmp_path):
    copy = shutil.copytree(local.path, tmp_path / "datasets--me--wood/snapshots" / ("a" * 40))
    shutil.rmtree(copy / "shards" / local[0].id)
    assert [problem.episode_id for problem in demoreel.check(copy).problems] == [local[0].id]
    assert not hub.requests


def test_each_refusal_gives_its_remedy(local, hub, tmp_path, monkeypatch):
    demoreel.export_episodes(local, tmp_path / "steps", "hf")
    demoreel.push(tmp_path / "steps", "me/steps")
    for url, words in {
        "hf://datasets/me/steps": "holds no demoreel store.*demoreel import",
        "hf://datasets/me/nothing": "has no dataset me/nothing",
        f"{URL}@nowhere": "no such branch, tag or commit",
        "hf://me/wood": "hf://datasets/USER/NAME",
    }.items():
        with pytest.raises(demoreel.DemoreelError, match=words):
            demoreel.open(url)
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(StoreError, match="If private: Log in"):
        demoreel.open(URL)

    def gated(method, path):
        raise RefusalError(403, "Restricted", "GatedRepo")

    hub.before = gated
    with pytest.raises(StoreError, match="is gated"):
        demoreel.open(URL)


def test_layers_are_pushed_without_the_hidden_steps_and_so_is_a_later_one(stamped, hub):
    demoreel.annotate(stamped, "count", lambda episode: episode["obs_state"][:, 1])
    Curator(stamped).trim(demoreel.open(stamped)[0], 2, 4)
    demoreel.push(stamped, "me/wood")
    first = demoreel.open(URL)[0]
    assert (first["count"].tolist(), first.layers["count"].steps) == ([2, 3, 4], (2, 4))
    demoreel.annotate(stamped, "wide", lambda episode: episode["obs_state"].repeat(99, axis=1))
    demoreel.annotate(stamped, "pace", len)
    demoreel.push(stamped, "me/wood")
    assert demoreel.open(URL).facts("pace") == [2, 6, 7]
    assert demoreel.WindowDataset(URL, keys=["wide", "count"])[1]["wide"][0, -1] == 3
