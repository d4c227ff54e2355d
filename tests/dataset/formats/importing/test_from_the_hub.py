"""Tests with Hugging Face's real client, against a stand-in for the Hub."""

from pathlib import Path

import huggingface_hub
import pytest

import demoreel
from hub import RefusalError, Repo, standing_in
from machine import run
from recordings import assert_same_columns, imported
from stores import record

URL = "hf://datasets/lab/stamps"


@pytest.fixture
def dataset(source, tmp_path):
    demoreel.export_episodes(
        record(tmp_path / "ours", [0, 1, 2]), source, "lerobot", lerobot_version="v2.1"
    )
    return source


@pytest.fixture
def hub(dataset, monkeypatch, tmp_path):
    with standing_in(monkeypatch, tmp_path) as server:
        files = (file for file in dataset.rglob("*") if file.is_file())
        server.repos["lab/stamps"] = repo = Repo(private=False)
        repo.commit({f.relative_to(dataset).as_posix(): (f.read_bytes(), False) for f in files})
        yield server


def episodes_fetched(hub):
    return [Path(name).stem[-1] for name in hub.downloaded() if name.startswith("data/")]


def test_only_the_first_episodes_are_fetched_and_the_rest_can_follow(hub, dataset, path, tmp_path):
    assert "Imported 2 episodes" in run("import", URL, path, "--first", 2).stdout
    assert episodes_fetched(hub) == ["0", "1"]
    assert_same_columns(imported(URL, path), imported(dataset, tmp_path / "local"))
    assert episodes_fetched(hub) == ["0", "1", "2"]


def test_a_download_that_fails_is_taken_up_again(hub, path):
    def refuse(method, name):
        if name.endswith("episode_000001.parquet"):
            raise RefusalError(403, "Not now")

    hub.before = refuse
    run("import", URL, path, status=2)
    hub.before = lambda *_: None
    assert sorted(imported(URL, path).lengths) == [5, 6, 7]
    assert episodes_fetched(hub).count("0") == 1


def test_the_cache_imports_but_a_link_out_of_the_repository_does_not(hub, dataset, path, tmp_path):
    snapshot = Path(huggingface_hub.snapshot_download("lab/stamps", repo_type="dataset"))
    link = next(snapshot.rglob("episode_000001.parquet"))
    assert link.is_symlink()
    link.unlink()
    link.symlink_to(next(dataset.rglob(link.name)))
    report = demoreel.import_episodes(snapshot, path)
    assert (len(report.imported), "leads out of the folder" in report.skipped[0]) == (2, True)


def test_a_repository_that_does_not_exist_is_named(hub, path):
    assert "lab/other" in run("import", "hf://datasets/lab/other", path, status=2).stderr


def test_other_commands_answer_with_the_import_command(hub, dataset):
    for given in (dataset, URL):
        for command in ("view", "audit"):
            assert "demoreel import" in run(command, given, status=2).stderr
        with pytest.raises(demoreel.StoreError, match="demoreel import"):
            demoreel.WindowDataset(given)
