"""Episodes that share an env and a seed, or descend from one episode, are always on one side."""

import itertools
import json
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import gymnasium as gym
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import demoreel
from demoreel import Curator

SIDES = ("train", "validation", "test")
numbers, which = st.integers(0, 1000), st.integers(0, 1)


def collect(path, seeds):
    for seed in seeds:
        env = gym.make("CartPole-v1")
        demoreel.collect_episodes(env, path, policy="random", seed=seed, max_steps=4)
    return demoreel.open(path)


def sides_in(store):
    """By seed, which is all that ties these episodes, every side that the store gives one."""
    found = defaultdict(set)
    training, validation = store.split()
    for episode in store:
        is_test = episode not in training and episode not in validation
        found[episode.seed].add(SIDES[2 if is_test else episode in validation])
    return found


def assert_one_side(*groups):
    seeds = [{episode.seed for episode in group} for group in groups]
    assert not any(a & b for a, b in itertools.combinations(seeds, 2))


class Splits(RuleBasedStateMachine):
    """Two stores, and the seeds that each must hold out, by what has been done to it."""

    @initialize()
    def begin(self):
        self.folder, self.names = Path(tempfile.mkdtemp()), map(str, itertools.count())
        self.paths, self.held_out = [self.new(), self.new()], [set(), set()]
        for path, seeds in zip(self.paths, ([0, 1, 2, 3, 1], [2, 3, 4, 5]), strict=True):
            collect(path, seeds)

    def teardown(self):
        shutil.rmtree(self.folder)

    def new(self):
        return self.folder / next(self.names)

    def pick(self, at, number):
        store = demoreel.open(self.paths[at])
        return store[number % len(store)]

    def tagged_out(self, store):
        return {e.seed for e in store if {"validation", "test"} & {*e.tags}}

    def carried(self, at, view):
        return self.held_out[at] & {episode.seed for episode in view}

    @rule(at=which, seed=st.integers(0, 7))
    def record(self, at, seed):
        collect(self.paths[at], [seed])

    @rule(at=which, number=numbers)
    def branch(self, at, number):
        if not (parent := self.pick(at, number)).imported_from:
            env = demoreel.branch(parent, 0, max_steps=2)
            demoreel.collect_episodes(env, self.paths[at], policy="random")

    @rule(at=which, seed=numbers, again=st.booleans())
    def split(self, at, seed, again):
        Curator(self.paths[at]).split(0.3, 0.2, seed=seed, again=again)
        now = self.tagged_out(demoreel.open(self.paths[at]))
        self.held_out[at] = now if again else now | self.held_out[at]

    @rule(at=which, number=numbers, side=st.sampled_from(SIDES))
    def move(self, at, number, side):
        Curator(self.paths[at]).tag(episode := self.pick(at, number), side)
        self.held_out[at] -= {episode.seed}
        self.held_out[at] |= set() if side == "train" else {episode.seed}

    @rule(at=which, number=numbers)
    def drop(self, at, number):
        if len(demoreel.open(self.paths[at])) > 2:
            Curator(self.paths[at]).drop(self.pick(at, number))

    @rule(step=st.integers(1, 2))
    def merge(self, step):
        stores = map(demoreel.open, self.paths)
        views = [store.select(range(0, len(store), step)) for store in stores]
        # Where both have an episode, a later move in one of them rightly counts in the other.
        shared = {e.seed for e in views[0] if views[1]._catalog.find(e.id) is not None}
        shared |= {e.seed for e in views[1] if views[0]._catalog.find(e.id) is not None}
        demoreel.merge(views, merged := self.new())
        if len(store := demoreel.open(merged)):
            held = [self.carried(at, [e for e in views[at] if e in store]) for at in (0, 1)]
            self.paths[0], self.held_out[0] = merged, (held[0] | held[1]) - shared

    @rule(at=which)
    def convert(self, at):
        store = demoreel.open(self.paths[at])
        demoreel.convert(view := store.select(range(-1, -len(store) - 1, -2)), new := self.new())
        self.paths[at], self.held_out[at] = new, self.carried(at, view)

    @precondition(lambda self: any(self.held_out))
    @rule(at=which, format=st.sampled_from(["hf", "minari", "webdataset", "lerobot"]))
    def export(self, at, format):
        store = demoreel.open(self.paths[at])
        report = demoreel.export_episodes(store, out := self.new(), format)
        groups = {side: [store[key] for key in ids] for side, ids in report.splits.items()}
        assert_one_side(*groups.values())
        assert not self.held_out[at] & {episode.seed for episode in groups.get("train", ())}
        if format != "webdataset" and (held_out := self.carried(at, store)):
            demoreel.import_episodes(out, back := self.new())
            assert not held_out & {episode.seed for episode in demoreel.open(back).split()[0]}
            if format == "hf":
                self.paths[at], self.held_out[at] = back, held_out

    @invariant()
    def no_seed_is_on_two_sides_or_back_in_training(self):
        for path, held_out in zip(self.paths, self.held_out, strict=True):
            store = demoreel.open(path)
            halves = [store.select(range(first, len(store), 2)) for first in (0, 1)]
            for share in (None, 0.4):
                pairs = [view.split(share) for view in (store, *halves)]
                training, validation = ([e for p in pairs for e in p[at]] for at in (0, 1))
                assert_one_side(training, validation)
                assert not held_out & {episode.seed for episode in training}
            assert_one_side(*(store.where(f"'{side}' in tags") for side in SIDES))


TestSplits = Splits.TestCase
TestSplits.settings = settings(max_examples=10, stateful_step_count=12)


def test_a_share_holds_out_the_same_seeds_in_every_store(path, tmp_path):
    first, second = collect(path, range(20)), collect(tmp_path / "other", range(19, -1, -1))
    held_out = [{episode.seed for episode in store.split(0.3)[1]} for store in (first, second)]
    assert held_out[0] == held_out[1] != set()


def test_a_side_is_given_to_a_whole_family_and_taken_from_it(path):
    first, second, other = collect(path, [1, 1, 2])
    (curator := Curator(path)).tag(first, "test", "good")
    assert [episode.tags for episode in curator.store] == [("good", "test"), ("test",), ()]
    curator.tag(second, "train")
    assert sides_in(curator.store) == {1: {"train"}, 2: {"train"}}
    curator.tag([first, other], remove="train")
    assert [episode.tags for episode in curator.store] == [("good",), (), ()]


@pytest.mark.parametrize("format", ["hf", "lerobot", "minari"])
def test_an_import_keeps_the_splits_that_an_export_drew(path, tmp_path, format):
    store = collect(path, range(12))
    report = demoreel.export_episodes(store, tmp_path / "out", format, validation=0.5)
    demoreel.import_episodes(tmp_path / "out", back := tmp_path / "back")
    expected = {store[key].seed: {side} for side, ids in report.splits.items() for key in ids}
    assert sides_in(demoreel.open(back)) == expected


def test_the_stretches_of_one_episode_stay_together_when_they_are_imported(path, tmp_path):
    envs = gym.make("CartPole-v1")
    with demoreel.Recorder(envs, path, mode="dagger") as env:
        for _ in range(6):
            env.reset()
            for step in range(5):
                env.step(demoreel.Decision("agent", policy=0, expert=None if step % 2 else 1))
    demoreel.export_episodes(path, out := tmp_path / "out", "lerobot")
    lines = map(json.loads, (out / "episodes.jsonl").read_text().splitlines())
    (out / "episodes.jsonl").write_text("\n".join(json.dumps(e | {"seed": None}) for e in lines))
    demoreel.import_episodes(out, back := tmp_path / "back")
    Curator(back).split(0.5)
    training, validation = demoreel.open(back).split()
    sources = [{episode.metadata["source_id"] for episode in v} for v in (training, validation)]
    assert (len(training), len(sources[0]), sources[0] & sources[1]) == (9, 3, set())
