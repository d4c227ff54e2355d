import numpy as np
import pytest

import demoreel
from demoreel import Curator, InputError, WindowDataset, annotate
from machine import processes, run
from stores import assert_stamped, files_of, flip, record
from victims import annotate_and_die, wide_or_death


def steps(episode):
    """Each step's own number, as it was recorded."""
    return episode["obs_state"][:-1, 1]


def bright(episode):
    return episode["obs_rgb"][..., 0].repeat(2, axis=1).repeat(2, axis=2) > 127


def wide(episode):
    return episode["obs_state"].astype(np.float32).repeat(200, axis=1)


def effort(episode):
    return float(abs(episode["label_controls"]).sum())


LAYERS = {"count": steps, "bright": bright, "wide": wide}


@pytest.fixture
def layered(stamped):
    for name, function in (LAYERS | {"effort": effort}).items():
        annotate(stamped, name, function)
    return stamped


def assert_layers(store, facts=True):
    assert len(store)
    for episode in store:
        for name, function in LAYERS.items():
            np.testing.assert_array_equal(episode[name], function(episode), strict=True)
        assert not facts or episode.effort == effort(episode)


def test_it_adds_columns_and_facts_and_rewrites_nothing(stamped):
    before = files_of(stamped / "shards")
    for name, function in (LAYERS | {"effort": effort}).items():
        assert annotate(stamped, name, function).annotated == demoreel.open(stamped).ids
    store = demoreel.open(stamped)
    assert_layers(store)
    assert files_of(stamped / "shards").items() >= before.items()
    assert store[0].layers["count"].recipe.by == "steps"
    assert store.where(f"effort > {store[0].effort} and total_reward < 0").ids == store.ids[1:]
    assert demoreel.check(stamped).ok


def test_a_layer_follows_trims_and_is_named_where_it_no_longer_reaches(stamped):
    curator, (first, second, _) = Curator(stamped), demoreel.open(stamped)
    curator.trim(first, 1, 4)
    annotate(stamped, "count", steps)
    curator.trim(second, 2, 5)
    assert [e["count"].tolist() for e in demoreel.open(stamped)[:2]] == [[1, 2, 3], [2, 3, 4]]
    curator.untrim(first)
    for read in (
        lambda: demoreel.open(stamped)[0]["count"],
        lambda: WindowDataset(stamped, keys="count"),
    ):
        with pytest.raises(KeyError, match=first.id):
            read()
    assert first.id not in demoreel.open(stamped).where("'count' in layers")
    assert annotate(stamped, "count", steps).annotated == [first.id]


def test_running_again_does_only_what_lacks_it_unless_the_function_has_changed(stamped):
    annotate(stamped, "count", steps)
    added = record(stamped, [3]).ids[-1:]
    assert annotate(stamped, "count", steps).annotated == added
    assert annotate(stamped, "count", steps).version is None
    assert len(annotate(stamped, "count", lambda episode: -steps(episode)).annotated) == 4
    assert demoreel.open(stamped)[0]["count"][1] == -1


def test_undo_and_restore_go_back_and_gc_takes_only_what_was_replaced(layered):
    version = demoreel.open(layered).version
    Curator(layered).undo(annotate(layered, "wide", lambda episode: 2 * wide(episode)).version)
    assert_layers(demoreel.open(layered))
    Curator(layered).restore(4)
    assert "count" not in demoreel.open(layered).spec.columns
    Curator(layered).restore(version)
    shards = len(list((layered / "shards").iterdir()))
    demoreel.find_garbage(layered, keep_days=0).delete()
    assert len(list((layered / "shards").iterdir())) == shards - 1
    assert_layers(demoreel.open(layered))


@pytest.mark.parametrize("way", ["compact", "merge", "convert", "hf"])
def test_layers_survive(layered, tmp_path, way):
    Curator(layered).trim(demoreel.open(layered)[1], 1, 4)
    annotate(layered, "effort", effort)
    copy = layered if way == "compact" else tmp_path / "copy"
    if way == "compact":
        demoreel.compact(layered)
        demoreel.find_garbage(layered, keep_days=0).delete()
    elif way == "hf":
        demoreel.export_episodes(layered, tmp_path / "out", "hf")
        demoreel.import_episodes(tmp_path / "out", copy)
    else:
        getattr(demoreel, way)(layered, copy)
    assert_layers(demoreel.open(copy))
    assert demoreel.check(copy).ok


def test_a_later_layer_reaches_a_copy_that_has_its_episodes(stamped, tmp_path):
    demoreel.merge(stamped, tmp_path / "copy")
    annotate(stamped, "count", steps)
    demoreel.merge(stamped, tmp_path / "copy")
    assert demoreel.open(tmp_path / "copy")[0]["count"].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("name", ["webdataset", "lerobot", "minari", "mp4"])
def test_other_exports_have_them_and_name_one_that_some_lack(layered, tmp_path, name):
    annotate(demoreel.open(layered)[0], "rare", steps)
    report = demoreel.export_episodes(layered, tmp_path / "out", name)
    assert any(note.startswith("rare was left out") for note in report.notes)
    assert '"effort":' in (tmp_path / "out/episodes.jsonl").read_text()
    said = "".join(file.read_text() for file in (tmp_path / "out").glob("*.json*"))
    assert '"count"' in said


def test_the_loader_serves_windows_statistics_weights_and_resized_masks(layered):
    store = demoreel.open(layered)
    data = WindowDataset(store, 3, ["count", "wide", "bright"], resize={"bright": (8, 12)})
    sample = data[3]
    assert (sample["count"].tolist(), sample["mask"].tolist()) == ([3, 4, 0], [True, True, False])
    np.testing.assert_array_equal(sample["wide"], wide(store[0])[3:])
    np.testing.assert_array_equal(sample["bright"], store[0]["obs_rgb"][3:, ..., 0] > 127)
    assert data.statistics("count")["count"].mean == pytest.approx(
        np.hstack([*map(steps, store)]).mean()
    )
    for column, expected in {"count": 3, "effort": store[0].effort}.items():
        weights = demoreel.StepWeights(column=column)
        assert WindowDataset(store, weights=weights)[3]["weight"].item() == pytest.approx(expected)


def test_a_wide_layer_is_read_in_place(layered):
    narrow, broad = (
        WindowDataset(layered, keys=key)._reader._dtype.itemsize for key in ("count", "wide")
    )
    assert broad < narrow + 32


def test_numbers_in_info_are_keys(stamped):
    data = WindowDataset(stamped, keys={"info.tick": 2, "info.is_success": 2})
    assert data[0]["info.tick"].tolist() == [0, 1]
    assert data[0]["mask_info.is_success"].tolist() == [False, True]  # A reset's info lacks it.
    with pytest.raises(KeyError, match=r"Did you mean 'info\.tick'"):
        WindowDataset(stamped, keys="info.tic")


def test_damage_to_a_layer_is_found_and_costs_nothing_else(layered):
    episode = demoreel.open(layered)[0]
    flip(next((layered / "shards" / episode.layers["wide"].place.shard).rglob("c.0.0")), 20)
    assert episode.id in str(demoreel.check(layered).problems)
    with pytest.raises(demoreel.DamageError, match=episode.id):
        demoreel.open(layered)[0]["wide"]
    assert_stamped(demoreel.open(layered)[0])


def test_what_was_recorded_can_be_replaced(stamped):
    annotate(stamped, "rewards", steps)
    annotate(stamped, "task", lambda episode: f"Seed {episode.seed}")
    annotate(stamped, "success", lambda episode: episode.seed == 1)
    annotate(stamped, "expert_controls", lambda episode: -episode["actions"])
    store = demoreel.open(stamped)
    assert store.facts("total_reward") == [10, 15, 21]
    assert store.where("success").facts("task") == ["Seed 1"]
    np.testing.assert_array_equal(store[2]["label_controls"], -store[2]["actions"])


@pytest.mark.parametrize(
    ("name", "function", "named"),
    [
        ("obs_rgb", steps, "already means something"),
        ("length", effort, "already means something"),
        ("two words", steps, "letters, digits"),
        ("short", lambda episode: [1, 2], "2 rows"),
        ("odd", lambda episode: object(), "A fact is a number"),
    ],
)
def test_what_cannot_be_a_layer_is_refused_by_name(stamped, name, function, named):
    with pytest.raises(InputError, match=named):
        annotate(stamped, name, function)
    assert demoreel.open(stamped).version == 4


@pytest.mark.faults
def test_a_kill_loses_one_episodes_work(stamped):
    process = processes.Process(target=annotate_and_die, args=(stamped,))
    process.start()
    process.join()
    done, ids = annotate(stamped, "wide", wide_or_death), demoreel.open(stamped).ids
    assert (done.already_there, done.annotated) == (ids[:2], ids[2:])


def test_a_function_that_raises_is_blamed_and_the_earlier_work_is_kept(stamped):
    with pytest.raises(demoreel.RolloutError, match="ZeroDivisionError"):
        annotate(stamped, "ratio", lambda episode: 1 / (episode.seed - 2))
    assert demoreel.open(stamped).facts("ratio") == [-0.5, -1, None]


@pytest.mark.processes
def test_workers_give_the_same_and_one_undo_takes_it_all_back(path):
    record(path, range(9))
    done = annotate(path, "wide", lambda e: e["obs_state"].astype("f4").repeat(200, 1), workers=2)
    for episode in demoreel.open(path):
        np.testing.assert_array_equal(episode["wide"], wide(episode))
    Curator(path).undo(done.version)
    assert not demoreel.open(path).spec.layers


def test_the_commands(stamped, tmp_path):
    (tmp_path / "mine.py").write_text("def pace(episode):\n    return len(episode) / 2\n")
    assert "Gave pace to 3 episodes" in run("annotate", stamped, "mine:pace", cwd=tmp_path).stdout
    assert "3 had it already" in run("annotate", stamped, "mine:pace", cwd=tmp_path).stdout
    assert run("ls", stamped, "--where", "pace > 3").stdout.split()[-1] == "3.5"
    assert "pace, by mine:pace (3 episodes)" in run("info", stamped).stdout
    run("edit", stamped, "--where", "pace == 3", "--task", "Rest.", "--outcome", "failure")
    assert demoreel.open(stamped).where("not success").facts("task") == ["Rest."]
    run("undo", stamped, demoreel.open(stamped).version)
    assert demoreel.open(stamped).facts("success") == [True] * 3
