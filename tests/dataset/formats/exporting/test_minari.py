import json
import sys

import datasets
import gymnasium as gym
import minari
import numpy as np
import pytest
from gymnasium import spaces

import demoreel
from demoreel.dataset import cursor
from demoreel.sim import SurvivalEnv
from demoreel.sim.minecraft import spaces as minecraft
from envs import SampleEnv
from exports import assert_column, card_example, filled_columns, manifest
from peers import ScriptedHands
from stores import forge, record


def at(episode, place):
    root, *keys = place.split("/")
    value = getattr(episode, root)
    for key in keys:
        value = value[int(key.removeprefix("_index_")) if isinstance(value, tuple) else key]
    return value


def test_minari_reads_back_every_column(store, out, monkeypatch):
    monkeypatch.setattr(cursor, "_BLOCK_ROWS", 3)
    demoreel.export_episodes(store, out, "minari")
    data, places = minari.MinariDataset(out / "data"), manifest(out)["columns"]
    assert (data.total_episodes, data.total_steps) == (len(store), store.lengths.sum())
    assert data.action_space == store.spec.action_space.to_gym()
    facts = data.storage.get_episode_metadata(range(len(store)))
    for episode, found, fact in zip(store, data, facts, strict=True):
        assert fact["episode_id"] == episode.id
        assert fact.get("seed") == (None if episode.offset else episode.seed)
        assert found.observations.keys() == data.observation_space.keys()
        assert found.terminations[-1] != found.truncations[-1]
        assert fact["rewards_sum"] == episode["rewards"].sum()
        for name, column in filled_columns(store).items():
            values, expected = at(found, places[name]), episode[name]
            if name == "truncated":
                expected[-1] |= not episode["terminated"][-1]
            if places[name].startswith("infos"):
                assert len(values) == len(episode) + 1
                values = values[: len(expected)]
                values = values if column.is_numeric else [v.decode() or None for v in values]
            assert_column(values, expected, column)


def test_it_loads_by_id_and_its_env_repeats_the_episode(stores, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    demoreel.export_episodes(stores("wood"), tmp_path / "mine/wood-v2", "minari")
    assert list(minari.list_local_datasets()) == ["mine/wood-v2"]
    data = minari.load_dataset("mine/wood-v2")
    assert data.storage.metadata["algorithm_name"] == "scripted expert"
    env = data.recover_environment()
    assert env.observation_space == data.observation_space == minecraft.observation_space(48, 32)
    np.testing.assert_array_equal(env.reset(seed=0)[0]["pose"], data[0].observations["pose"][0])
    assert env.spec.max_episode_steps == stores("wood")[0].max_steps


def test_actions_are_what_was_executed_while_a_human_overruled_the_caller(path, out):
    with demoreel.Recorder(SurvivalEnv(backend=ScriptedHands()), path) as env:
        env.reset(seed=0)
        for _ in range(4):
            env.step(demoreel.Controls(jump=True))
    demoreel.export_episodes(path, out, "minari")
    by_agent = demoreel.open(path)[0]["control_source"] == "agent"
    assert 0 < by_agent.sum() < 4
    np.testing.assert_array_equal(minari.MinariDataset(out / "data")[0].actions[:, 2], by_agent)


def test_keys_that_hdf5_cannot_take_are_renamed_in_the_spaces_too(path, out):
    parts = [("a/b", spaces.Discrete(9)), (7, spaces.Text(3, charset="\0")), (".", spaces.Dict())]
    demoreel.collect_episodes(SampleEnv(spaces.Dict(parts)), path, policy="random", seed=2**64 - 1)
    demoreel.export_episodes(path, out, "minari")
    data = minari.MinariDataset(out / "data")
    assert set(data[0].observations) == set(data.observation_space) == {"a_b", "7", "_"}
    assert (data.spec.dataset_id, data.env_spec) == ("out_é-v0", None)
    np.testing.assert_array_equal(data[0].observations["a_b"], demoreel.open(path)[0]["obs_a/b"])


def test_an_episode_with_no_whole_transition_is_left_out_everywhere(path, out):
    record(path, [0, 1], length=1)
    forge(path, 2, lambda c: c["add"][0]["episodes"][0].update(lacks_final_observation=True))
    lacking, whole = demoreel.open(path)
    with pytest.raises(demoreel.InputError, match="next observation"):
        demoreel.export_episodes(lacking, out, "minari")
    assert demoreel.export_episodes(path, out, "minari").exported == [whole.id]
    assert json.loads((out / "episodes.jsonl").read_text())["id"] == whole.id
    assert len(minari.MinariDataset(out / "data")) == 1


def test_the_cards_example_runs(path, out, monkeypatch):
    demoreel.collect_episodes(gym.make("CartPole-v1"), path, policy="random", seed=0)
    demoreel.export_episodes(path, out, "minari")
    monkeypatch.chdir(out.parent)
    exec(card_example(out), names := {})
    assert names["is_label"].tolist() == [True] * len(names["episode"])


def test_without_minari_the_error_says_what_to_install(stamped, out, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    monkeypatch.delitem(sys.modules, "demoreel.dataset.formats.minari.writer", raising=False)
    with pytest.raises(demoreel.InputError, match=r"needs the package h5py.*pip install"):
        demoreel.export_episodes(stamped, out, "minari")


def test_held_out_episodes_are_a_dataset_of_their_own(path, out):
    report = demoreel.export_episodes(record(path, range(8)), out, "minari", validation=0.5)
    for split, folder in {"train": out, "validation": out / "validation"}.items():
        data = minari.MinariDataset(folder / "data")
        facts = data.storage.get_episode_metadata(range(len(data)))
        assert [fact["episode_id"] for fact in facts] == report.splits[split]


def test_datasets_serves_the_facts_and_not_the_previews(stamped, out):
    demoreel.export_episodes(stamped, out, "minari")
    assert datasets.load_dataset(str(out), split="train")["seed"] == [0, 1, 2]
