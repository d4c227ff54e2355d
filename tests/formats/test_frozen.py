"""What each released format stored must open whole, for good. The archives are never changed."""

import json

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from archives import archives, every_archive, every_codec
from demoreel.dataset.storage.checksums import checksum
from demoreel.json_schemas import FOLDER
from demoreel.schemas.commit import FORMAT
from demoreel.sim.minecraft.world.world import RULES_VERSION
from frozen import FIXTURES, MAKERS, lean, wood
from readings import assert_reads_as, reading_of


def test_the_format_that_is_written_has_its_fixtures():
    assert {path.name for path in (FIXTURES / str(FORMAT)).iterdir()} == {
        f"{name}.tar.xz" for name in MAKERS
    }


@every_archive
def test_a_format_gains_no_fact_or_column_under_the_same_number(archive, path, expected):
    now, then = reading_of(demoreel.open(path))[0], [*expected["versions"].values()][-1][0]
    is_current = archive.parent.name == str(FORMAT)
    for part in ("facts", "columns"):
        assert list(now[part]) == list(then[part]) if is_current else {*now[part]} >= {*then[part]}


def test_a_format_gains_no_field_or_choice_under_the_same_number():
    def without_prose(entry):
        return {key: value for key, value in entry.items() if key != "description"}

    schema = json.loads((FOLDER / "log-entry.schema.json").read_text(), object_hook=without_prose)
    assert (
        checksum(json.dumps(schema, sort_keys=True).encode())
        == {1: "62bffca5", 2: "ab591bdf"}[FORMAT]
    )


@every_archive
def test_every_version_reads_as_it_did(path, expected):
    assert demoreel.check(path).ok
    for version, episodes in expected["versions"].items():
        assert_reads_as(reading_of(demoreel.open(path, int(version))), episodes)
    assert_reads_as(reading_of(demoreel.Curator(path).dropped), expected["dropped"])


@every_archive
def test_the_loader_serves_it(path, expected):
    store = demoreel.open(path)
    batch = demoreel.WindowDataset(store, keys=["rewards"])[:]
    rewards = np.nan_to_num(np.hstack([episode["rewards"] for episode in store]))
    np.testing.assert_array_equal(batch["rewards"][:, 0], rewards)
    assert len(demoreel.WindowDataset(store, window=4)[:]["mask"]) == store.lengths.sum()


@every_codec
def test_a_dead_writers_journal_is_recovered(path, expected):
    (record,) = demoreel.recover(path).episodes
    # Format 1's video waits as exact frames, and each release's encoder loses other details.
    assert_reads_as(reading_of([demoreel.open(path)[record.id]]), expected["recovered"], 10)


@archives("written")
def test_a_shared_journal_is_recovered(path, expected):
    ids = [record.id for record in demoreel.recover(path).episodes]
    assert len(ids) == 2
    assert_reads_as(reading_of(demoreel.open(path).select(ids)), expected["recovered"])


@every_codec
def test_it_takes_layers(path, expected):
    demoreel.recover(path)
    before = reading_of(demoreel.open(path))
    demoreel.annotate(path, "to_go", lambda episode: episode["rewards"][::-1].cumsum()[::-1])
    store = demoreel.open(path)
    assert_reads_as(reading_of(store)[: len(before)], before)
    assert [e["to_go"][0] for e in store] == pytest.approx(store.facts("total_reward"))


@archives("lossless", "jpeg", "video", "none", "diamond", "merged", "published", "rendered")
def test_it_replays_or_says_which_rules_it_needs(path, expected):
    demoreel.recover(path)
    for episode, result in zip(demoreel.open(path), demoreel.replay_episodes(path), strict=True):
        is_outdated = episode.rules_version != RULES_VERSION
        assert result.exact or (is_outdated and f"rules {episode.rules_version}" in result.detail)


@every_codec
def test_it_can_be_added_to_edited_and_packed(path, expected):
    demoreel.recover(path)
    before = reading_of(demoreel.open(path))
    (added,) = demoreel.collect_episodes(wood(), path, policy="random")
    demoreel.Curator(path).drop(added)
    assert demoreel.compact(path).episodes
    assert demoreel.find_garbage(path, keep_days=0).delete()
    assert reading_of(demoreel.open(path)) == before


@archives("dagger")
def test_a_dagger_run_goes_on_from_its_checkpoint(path, expected):
    policy = demoreel.load_policy(path.with_name("store-dagger") / "round-0.safetensors")
    assert policy.policy_id == expected["policy"]
    env = gym.make("CartPole-v1", max_episode_steps=demoreel.open(path)[0].max_steps)
    settings = {"episodes": 1, "eval_episodes": 1, "baseline": {"updates": 1}}
    assert len(demoreel.run_dagger(env, path, rounds=2, expert=lean, **settings).rounds) == 2
    assert [episode.policy for episode in demoreel.open(path)[1:]] == [expected["policy"]]


@archives("dagger")
def test_an_export_imports(path, expected):
    demoreel.import_episodes(path.with_name("hf"), path.with_name("back"))
    (back,) = reading_of(demoreel.open(path.with_name("back")))
    assert back["columns"] == reading_of(demoreel.open(path))[0]["columns"]
