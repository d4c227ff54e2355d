"""Replaying, rendering, importing and exporting give with workers what they give alone."""

import json
from dataclasses import replace
from functools import partial

import av
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import demoreel
import exports
from clusters import die, is_first
from envs import StampEnv
from machine import run
from stores import assert_same, assert_sound, files_of, flip, record


@pytest.fixture(scope="module")
def curated(tmp_path_factory):
    store = exports.curated(tmp_path_factory.mktemp("curated") / "store", "jpeg")
    exports.zoo(store.path, "jpeg", episodes=3)
    demoreel.Curator(store.path).tag([store[0].id], "validation")
    return demoreel.open(store.path)


def by_id(path):
    return sorted(demoreel.open(path), key=lambda episode: episode.id)


def test_replay_on_a_cluster(stamped, tmp_path, cluster):
    """The env comes from a file that has no name to import it by."""
    (file := tmp_path / "my-envs.py").write_text(
        "import envs\n"
        "class Mine(envs.StampEnv): pass\n"
        "envs.gym.registry['tests/Stamp-v0'].entry_point = Mine\n"
    )
    words = ["replay", stamped, "--import", file, "--env-arg", "drift_at=6", "--json"]
    alone, far = (run(*words, *more, status=1) for more in ([], ["--cluster", cluster.address]))
    assert far.stdout == alone.stdout
    assert {r["status"] for r in json.loads(far.stdout)["episodes"]} == {"exact", "diverged"}


def test_rendering_survives_a_kill_and_reports_as_it_does_alone(path, tmp_path):
    store = record(path, range(30))
    demoreel.Curator(path).tag(store[3].id, "keep")
    flip(next(path.glob(f"shards/{store[5].id}/steps.parquet")), 100)

    class Fragile(StampEnv):
        def step(self, action):
            if (self._seed, self._step) == (20, 2) and is_first(tmp_path, "killed"):
                die()
            return super().step(action)

    alone = demoreel.render(path, tmp_path / "alone")
    assert demoreel.render(path, tmp_path / "shared", env=Fragile(), workers=2) == alone
    assert (tmp_path / "killed").exists()
    assert (len(alone.imported), len(alone.skipped)) == (29, 1)
    assert_sound(tmp_path / "shared")
    assert_same(by_id(tmp_path / "shared"), by_id(tmp_path / "alone"))


def test_importing_reports_as_it_does_alone(path, tmp_path, cluster):
    """The first recording gives the spaces. One is there twice, and one is in the store already."""
    first, source = record(path, range(8)), tmp_path / "source"
    demoreel.export_episodes(first, source / "a", "hf")
    demoreel.export_episodes(first[2], source / "b", "hf")
    demoreel.export_episodes(record(tmp_path / "other", [9], shape=(4, 4, 3)), source / "c", "hf")
    alone = demoreel.import_episodes(source, tmp_path / "shared")
    (tmp_path / "shared").rename(tmp_path / "alone")  # The report names it.
    assert demoreel.import_episodes(source, tmp_path / "shared", cluster=cluster.file) == alone
    assert (len(alone.imported), alone.already_there, len(alone.skipped)) == (8, [first[2].id], 1)
    assert_same(by_id(tmp_path / "shared"), by_id(tmp_path / "alone"))


def table_in(folder):
    return pa.concat_tables(pq.read_table(file) for file in sorted(folder.rglob("*.parquet")))


def assert_same_table(found, wanted):
    assert found.schema == wanted.schema
    np.testing.assert_equal(found.to_pylist(), wanted.to_pylist())


def assert_same_files(found, wanted, but=()):
    own, others = (
        {p.relative_to(folder): data for p, data in files_of(folder).items() if p.name not in but}
        for folder in (found, wanted)
    )
    assert own.keys() == others.keys()
    for name in own:
        if name.suffix == ".mp4":  # x264 does not always give the same bytes.
            assert np.abs(frames_in(found / name) - frames_in(wanted / name)).mean() < 1
        else:
            assert own[name] == others[name], name


def frames_in(path):
    with av.open(str(path)) as video:
        return np.array([frame.to_ndarray(format="rgb24") for frame in video.decode()], float)


def assert_same_hf(found, wanted):
    assert len(list(found.glob("data/*"))) > len(list(wanted.glob("data/*")))
    for table in ("data", "episodes"):
        assert_same_table(table_in(found / table), table_in(wanted / table))


def assert_same_minari(found, wanted):
    def contents(folder):
        items = {}
        with h5py.File(folder / "data/main_data.hdf5") as file:
            file.visititems(
                lambda name, item: items.update(
                    {name: (dict(item.attrs), item[()] if hasattr(item, "shape") else None)}
                )
            )
        return items

    np.testing.assert_equal(contents(found), contents(wanted))


def assert_same_lerobot(found, wanted):
    assert_same_table(table_in(found / "data"), table_in(wanted / "data"))
    for name in ("info.json", "tasks.parquet"):
        assert (found / "meta" / name).read_bytes() == (wanted / "meta" / name).read_bytes()
    stats, expected = (json.loads((f / "meta/stats.json").read_text()) for f in (found, wanted))
    for key, named in expected.items():
        for name, values in named.items():
            np.testing.assert_allclose(stats[key][name], values, atol=1e-9)
    listed, expected = (table_in(f / "meta/episodes").to_pylist() for f in (found, wanted))
    key = "observation.images.front"
    for row, other in zip(listed, expected, strict=True):
        alike = [name for name in row if not name.startswith(("data/", "videos/"))]
        assert [row[name] for name in alike] == [other[name] for name in alike]
        rows = pq.read_table(found / f"data/chunk-000/file-{row['data/file_index']:03}.parquet")
        assert rows["episode_index"].to_pylist().count(row["episode_index"]) == row["length"]
        assert np.abs(clip_of(found, row, key) - clip_of(wanted, other, key)).mean() < 4


def clip_of(folder, row, key):
    name = f"videos/{key}/chunk-000/file-{row[f'videos/{key}/file_index']:03}.mp4"
    frames = frames_in(folder / name)
    start, stop = (round(20 * row[f"videos/{key}/{end}_timestamp"]) for end in ("from", "to"))
    assert len(frames[start:stop]) == row["length"]
    return frames[start:stop]


@pytest.mark.parametrize(
    ("format", "options", "compare"),
    [
        ("hf", {}, assert_same_hf),
        ("webdataset", {"window": 3, "stride": 2, "readers": 4}, assert_same_files),
        ("lerobot", {}, assert_same_lerobot),
        (
            "lerobot",
            {"lerobot_version": "2.1"},
            partial(assert_same_files, but=("stats.json", "demoreel.json", "README.md")),
        ),
        ("minari", {}, assert_same_minari),
        ("mp4", {}, partial(assert_same_files, but=("demoreel.json",))),
    ],
)
def test_every_format_holds_what_it_does_alone(curated, tmp_path, format, options, compare):
    shown = []

    def progress(work):
        for item in work:
            shown.append(item)
            yield item

    alone, shared = tmp_path / "alone/out", tmp_path / "shared/out"
    report = demoreel.export_episodes(curated, alone, format, **options)
    own = demoreel.export_episodes(curated, shared, format, workers=2, progress=progress, **options)
    assert replace(own, path=report.path) == report
    assert shown == list(range(len(curated)))
    assert [entry.name for entry in shared.parent.iterdir()] == ["out"]
    compare(shared, alone)


def test_an_export_on_a_cluster_leaves_out_what_is_damaged(path, tmp_path, cluster):
    store = record(path, range(6))
    flip(next(path.glob(f"shards/{store[4].id}/steps.parquet")), 100)
    words = ["--format", "webdataset", "--readers", 3]
    run("export", path, tmp_path / "alone/out", *words, status=1)
    done = run("export", path, tmp_path / "far/out", *words, "--cluster", cluster.file, status=1)
    assert store[4].id in done.stdout
    assert_same_files(tmp_path / "far", tmp_path / "alone")


def test_resume_keeps_the_parts_of_the_same_export_only(path, tmp_path, caplog):
    record(path, range(8), length=3)
    export = partial(demoreel.export_episodes, path, format="webdataset", readers=4)

    def progress(work):
        yield from work[:4]
        raise KeyboardInterrupt

    for name in ("same", "other"):
        with pytest.raises(KeyboardInterrupt):
            export(tmp_path / name / "out", progress=progress)
    kept = list(tmp_path.glob("same/.out.parts/*/*.tar"))
    for tar in kept:
        (tmp_path / tar.name).hardlink_to(tar)
    export(tmp_path / "same/out", resume=True, workers=2)
    assert [(tmp_path / "same/out" / t.name).samefile(tmp_path / t.name) for t in kept] == [
        True
    ] * 2
    export(tmp_path / "fresh/out")
    assert_same_files(tmp_path / "same", tmp_path / "fresh")

    demoreel.relabel(path, reward=lambda episode: episode["rewards"] + 1)
    export(tmp_path / "other/out", resume=True)
    export(tmp_path / "changed/out")
    assert_same_files(tmp_path / "other", tmp_path / "changed")
    assert caplog.messages == ["Resuming with 2 of 4 parts."]
