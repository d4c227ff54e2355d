"""Flipped bytes and cut-off files, anywhere in a store."""

import itertools
import random
import shutil

import gymnasium as gym
import pytest

import demoreel
from demoreel.dataset.format import log
from demoreel.dataset.store import open_despite_damage
from faults import SEED, effort
from faults.promises import new_rewards
from stores import assert_stamped, play

STORES = list(itertools.product(["lossless", "jpeg", "video"], ["checkpoint", "no checkpoint"]))
KEYS = ["obs_rgb", "obs_state", "executed_controls", "rewards", "label_actions"]
KINDS = {
    "log entry": "log/*.json",
    "checkpoint": "log/*.parquet",
    "steps.parquet": "shards/*/steps.parquet",
    "episodes.parquet": "shards/*/episodes.parquet",
    "zarr.json": "shards/**/zarr.json",
    "Zarr shard file": "shards/*/*/*/c.*",
    "journal's entries": "journal/*/*/entries",
    "journal's frames": "journal/*/*/*.chunks",
}


def lived_in(path, codec):
    """With edits, a dropped episode, packed and outdated shards, and a dead writer's journal."""
    live = path.with_name("live")
    frames = None if codec == "lossless" else demoreel.frame_codec(codec, columns=["obs_rgb"])
    with demoreel.Recorder(gym.make("tests/Stamp-v0"), live, frames=frames) as env:
        for seed in range(3):
            play(env, seed)
        curator = demoreel.Curator(live)
        curator.trim(curator.store[0], 1)
        curator.drop(curator.store[1])
        demoreel.compact(live)
        play(env, 3)
        demoreel.relabel(demoreel.open(live)[2], reward=new_rewards)
        curator.tag(curator.store[0], "keep")
        play(env, 5, steps=4)
        shutil.copytree(live, path)
    return {episode.id: columns(episode.untrimmed) for episode in demoreel.open(live)}


def harm(file, dice):
    data, how = bytearray(file.read_bytes()), dice.choice(["bit", "byte", "cut"])
    # Headers and footers are short, and are where a reader is most easily misled.
    at = dice.choice([dice.randrange(len(data))] * 2 + [dice.randrange(-24, 24) % len(data)])
    if how == "cut":
        del data[at:]
    else:
        data[at] ^= 1 << dice.randrange(8) if how == "bit" else dice.randrange(1, 256)
    file.write_bytes(data)
    return how


def columns(episode):
    return {key: repr(episode[key].tolist()) for key in episode.keys()}  # noqa: SIM118


def windows(episode):
    data = demoreel.WindowDataset(episode, window=4, keys=KEYS)
    return [[data[at][key].tolist() for key in KEYS] for at in range(0, len(data), 3)]


def assert_never_misread(path, truth, harmed):
    """Each reader gives the truth, or names the episode, if its own shard is the harmed one."""
    store = demoreel.open(path)
    assert list(store) == list(truth)
    for episode, read in itertools.product(store, (columns, windows)):
        try:
            outcome = read(episode)
        except demoreel.DamageError as error:
            outcome = str(error)
        if outcome != truth[episode][read]:
            assert episode.id in outcome
            assert harmed in outcome


def assert_refused_and_repaired(path, truth, harmed, exactly):
    if is_refused := bool(open_despite_damage(path).left_out):
        with pytest.raises(demoreel.DamageError, match=harmed):
            demoreel.open(path)
    else:  # The checkpoint stands in for it.
        assert_never_misread(path, truth, harmed)
    assert demoreel.repair(path).problems == demoreel.check(path).problems == []
    if exactly or not is_refused:
        assert_never_misread(path, truth, harmed)
        return
    repaired = demoreel.open(path)
    for episode in truth:
        assert columns(repaired[episode.id].untrimmed) == columns(episode.untrimmed)


def assert_start_is_recovered(path, recorded, how):
    before = len(demoreel.open(path))
    assert demoreel.recover(path).problems or how == "cut"
    for episode in demoreel.open(path)[before:]:
        assert len(episode) < 4
        for key in ("obs_state", "executed_controls"):
            assert recorded[episode.id][key].startswith(columns(episode)[key][:-1])
        if not episode.lossy_columns:
            assert_stamped(episode)
    assert demoreel.check(path).ok


@pytest.mark.parametrize(("codec", "checkpoint"), STORES[:: effort(5, 1)])
def test_no_flip_or_cut_is_misread_and_check_names_each(
    path, codec, checkpoint, fresh, count, monkeypatch
):
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 7 if checkpoint == "checkpoint" else 100)
    recorded = lived_in(path, codec)
    truth = {e: {read: read(e) for read in (columns, windows)} for e in demoreel.open(path)}
    files = {kind: found for kind, glob in KINDS.items() if (found := sorted(path.glob(glob)))}
    every = {file for file in path.rglob("*") if file.is_file() and file.stat().st_size}
    assert every == {*itertools.chain(*files.values())}
    dice = random.Random(f"{SEED} {codec} {checkpoint}")
    for kind in itertools.islice(itertools.cycle(files), effort(16, 167)):
        copy, name = shutil.copytree(path, fresh()), dice.choice(files[kind]).relative_to(path)
        how = harm(copy / name, dice)
        named = [p.message for p in demoreel.check(copy).problems if str(name) in p.message]
        # A journal that is cut short is just what a kill leaves.
        assert named or (how == "cut" and kind.startswith("journal")), (name, how)
        if kind.startswith("log") or kind == "checkpoint":
            assert_refused_and_repaired(copy, truth, str(name), exactly=how == "bit")
        elif kind.startswith("journal"):
            assert_start_is_recovered(copy, recorded, how)
        else:
            assert_never_misread(copy, truth, str(name))
        count(f"flips and cuts, in: {kind}")
