import shutil

import datasets
import duckdb
import msgspec
import numpy as np
import pytest
from gymnasium import spaces
from torch.utils.data import DataLoader

import demoreel
from demoreel.dataset import cursor
from demoreel.dataset.format import tables
from demoreel.dataset.formats.exporting import parquet
from demoreel.dataset.formats.hf import writer as hf
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.spec import Spec
from envs import SampleEnv
from exports import assert_column, card_example, filled_columns, manifest, zoo
from stores import forge, record


def assert_whole(folder, store, streaming=False):
    """The export alone gives back the spec, and every fact and row of every episode."""
    assert msgspec.convert(manifest(folder)["spec"], Spec) == store.spec
    steps = datasets.load_dataset(str(folder), streaming=streaming)
    seen = []
    for split, table in datasets.load_dataset(str(folder), "episodes", streaming=streaming).items():
        all_rows = list(steps[split])
        assert list(all_rows[0])[4:] == list(filled_columns(store))
        for index, facts in enumerate(table):
            episode = store[facts["id"]]
            assert tables.from_row(facts, EpisodeRecord) == episode.record
            rows = all_rows[facts["first_row"] :][: facts["length"]]
            places = [(row["episode_id"], row["episode_index"], row["step"]) for row in rows]
            assert places == [(episode.id, index, step) for step in range(len(episode))]
            for name, column in filled_columns(store).items():
                final = [facts[f"final_{name}"]] if column.per_observation else []
                if episode.lacks_final_observation:
                    assert final in ([], [None])
                    final = []
                assert_column([row[name] for row in rows] + final, episode[name], column)
            seen.append(episode.id)
        assert len(all_rows) == facts["first_row"] + facts["length"]
    assert sorted(seen) == sorted(episode.id for episode in store)


@pytest.mark.parametrize("streaming", [False, True])
def test_datasets_reads_back_all_that_the_store_holds(store, out, streaming):
    demoreel.export_episodes(store, out, "hf", notes=True)
    assert_whole(out, store, streaming)


@pytest.mark.parametrize("streaming", [False, True])
def test_a_last_observation_that_is_lacking_is_null_in_every_type(path, out, streaming):
    zoo(path, "jpeg")
    forge(path, 3, lambda c: c["add"][0]["episodes"][0].update(lacks_final_observation=True))
    demoreel.export_episodes(path, out, "hf")
    assert_whole(out, demoreel.open(path), streaming)


def test_features_are_typed(stores, out):
    demoreel.export_episodes(stores("lossless"), out, "hf")
    features = datasets.load_dataset(str(out), split="train").features
    assert features["obs_front"] == features["obs_grey"] == datasets.Image()
    assert features["obs_depth"] == datasets.Array2D((16, 16), "float32")
    assert features["obs_four"] == datasets.Array3D((4, 16, 16), "uint8")
    assert features["label_controls_arm"] == datasets.List(datasets.Value("float32"), 2)
    assert features["label_mask"] == datasets.Value("bool")


def test_episodes_can_span_blocks_row_groups_and_files(path, out, monkeypatch):
    monkeypatch.setattr(cursor, "_BLOCK_ROWS", 4)
    monkeypatch.setattr(parquet, "_GROUP_BATCHES", 2)
    monkeypatch.setattr(hf, "FILE_BYTES", 100)
    store = record(path, range(12))
    report = demoreel.export_episodes(store, out, "hf", validation=0.5)
    assert len(list(out.glob("data/*"))) > len(report.splits)
    assert_whole(out, store)


@pytest.mark.parametrize(
    "space", [spaces.Box(0, 1, (0,)), spaces.Box(0, 1, (2, 0)), spaces.Box(0, 1, ()), spaces.Dict()]
)
def test_spaces_of_few_values_or_none(path, out, space):
    env = SampleEnv(spaces.Dict(a=space, b=spaces.Discrete(2)))
    demoreel.collect_episodes(env, path, policy="random")
    demoreel.export_episodes(path, out, "hf")
    assert_whole(out, demoreel.open(path))


def test_torch_can_batch_it_and_duckdb_can_query_it(stores, out):
    store = stores("wood")
    demoreel.export_episodes(store, out, "hf")
    steps = datasets.load_dataset(str(out), split="train")
    steps = steps.with_format("torch", columns=["obs_rgb", "expert_controls", "label_actions"])
    batch = next(iter(DataLoader(steps, 12)))
    np.testing.assert_array_equal(batch["obs_rgb"].permute(0, 2, 3, 1), store[0]["obs_rgb"][:-1])
    np.testing.assert_array_equal(batch["label_actions"], store[0]["label_actions"])
    assert duckdb.sql(f"select count(*) from '{out}/data/*.parquet'").fetchall() == [(24,)]


def test_a_new_export_to_the_same_folder_is_not_hidden_by_the_cache(stamped, out):
    for episode in demoreel.open(stamped)[:2]:
        shutil.rmtree(out, ignore_errors=True)
        demoreel.export_episodes(episode, out, "hf")
        assert set(datasets.load_dataset(str(out), split="train")["episode_id"]) == {episode.id}


def test_the_cards_example_runs(stores, out, monkeypatch):
    store = stores("lossless")
    demoreel.export_episodes(store, out, "hf")
    monkeypatch.chdir(out.parent)
    exec(card_example(out), names := {})
    assert len(names["labelled"]) == store[0]["label_mask"].sum() < len(store[0])
