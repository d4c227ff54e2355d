"""Random series of edits, merges and compactions, against a model that is only lists."""

import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import demoreel
from envs import stamp, stamped_action
from stores import record

numbers = st.integers(0, 1000)
words = st.sampled_from(["a", "b", "c"])


@dataclass(frozen=True)
class Modelled:
    seed: int
    steps: tuple[int, ...]  # Those shown, by the number that their frames are stamped with.
    tags: frozenset[str] = frozenset()
    captions: frozenset[tuple[frozenset[int], str]] = frozenset()
    rewards: tuple[float, ...] = ()
    dropped: bool = False


def modelled(episode):
    return Modelled(episode.seed, tuple(range(len(episode))), rewards=tuple(episode["rewards"]))


def shown(model):
    return {key: episode for key, episode in model.items() if not episode.dropped}


def assert_agree(store, model):
    assert [episode.id for episode in store] == list(shown(model))
    for episode in store:
        wanted = model[episode.id]
        frames = [stamp(wanted.seed, step) for step in (*wanted.steps, wanted.steps[-1] + 1)]
        np.testing.assert_array_equal(episode["obs_rgb"], frames)
        actions = [stamped_action(wanted.seed, step) for step in wanted.steps]
        np.testing.assert_array_equal(episode["label_controls"], actions)
        assert episode["rewards"].tolist() == [wanted.rewards[step] for step in wanted.steps]
        assert set(episode.tags) == wanted.tags
        captions = {(frozenset(wanted.steps[c.start : c.stop]), c.text) for c in episode.captions}
        assert captions == wanted.captions


class Curation(RuleBasedStateMachine):
    @initialize()
    def begin(self):
        self.folder = Path(tempfile.mkdtemp())
        self.path, self.seeds = self.folder / "store", iter(range(99))
        store = record(self.path, [next(self.seeds), next(self.seeds)])
        self.model = {episode.id: modelled(episode) for episode in store}
        self.curator, self.versions, self.collected_at = demoreel.Curator(store), {}, 0

    def teardown(self):
        if hasattr(self, "folder"):
            try:
                assert demoreel.check(self.path).ok
            finally:
                shutil.rmtree(self.folder)

    def pick(self, number):
        keys = list(shown(self.model))
        return keys[number % len(keys)]

    def span(self, key, one, two):
        start = one % len(self.model[key].steps)
        return start, start + 1 + two % (len(self.model[key].steps) - start)

    def change(self, key, **facts):
        self.model = self.model | {key: replace(self.model[key], **facts)}

    has_episodes = precondition(lambda self: shown(self.model))

    @rule()
    def record(self):
        episode = record(self.path, [next(self.seeds)])[-1]
        self.model = self.model | {episode.id: modelled(episode)}

    @rule(start=st.integers(0, 3))
    def merge(self, start):
        seeds = [next(self.seeds), next(self.seeds)]
        other = record(self.folder / str(seeds[0]), seeds)
        demoreel.Curator(other).trim(other[0], start)
        demoreel.merge(other.path, self.path)
        self.model = self.model | {episode.id: modelled(episode) for episode in other}
        self.change(other[0].id, steps=tuple(range(start, len(other[0]))))

    @has_episodes
    @rule(number=numbers, added=words, taken=words)
    def tag(self, number, added, taken):
        self.curator.tag(key := self.pick(number), added, remove=taken)
        self.change(key, tags=self.model[key].tags - {taken} | {added})

    @has_episodes
    @rule(number=numbers, one=numbers, two=numbers, text=words)
    def caption(self, number, one, two, text):
        start, stop = self.span(key := self.pick(number), one, two)
        self.curator.caption(key, start, stop, text)
        caption = frozenset(self.model[key].steps[start:stop]), text
        self.change(key, captions=self.model[key].captions | {caption})

    @has_episodes
    @rule(number=numbers, one=numbers, two=numbers, undo=st.booleans())
    def trim(self, number, one, two, undo):
        start, stop = self.span(key := self.pick(number), one, two)
        if self.curator.trim(key, start, stop) and undo:
            self.curator.undo()
            return
        steps = self.model[key].steps[start:stop]
        clipped = ((own & set(steps), text) for own, text in self.model[key].captions)
        self.change(key, steps=steps, captions=frozenset(c for c in clipped if c[0]))

    @has_episodes
    @rule(number=numbers)
    def drop(self, number):
        self.curator.drop(key := self.pick(number))
        self.change(key, dropped=True)

    @has_episodes
    @rule(number=numbers, reward=numbers, undo=st.booleans())
    def relabel(self, number, reward, undo):
        old = self.model[key := self.pick(number)]
        result = demoreel.relabel(self.curator.store[key], reward=lambda e: [reward] * len(e))
        if undo:
            self.curator.undo(result.version)
            return
        rewards = (reward if step in old.steps else was for step, was in enumerate(old.rewards))
        self.change(key, rewards=tuple(rewards))

    @rule(steps=st.sampled_from([16, 30, 1000]))
    def compact(self, steps):
        demoreel.compact(self.path, steps=steps)

    @rule()
    def gc(self):
        if demoreel.find_garbage(self.path, keep_days=0).delete():
            self.collected_at = self.curator.store.version

    @rule(number=numbers)
    def restore(self, number):
        version, past = list(self.versions.items())[number % len(self.versions)]
        try:
            opened = demoreel.open(self.path, version)
        except demoreel.StoreError:
            assert version < self.collected_at
            with pytest.raises(demoreel.StoreError, match="gc has deleted"):
                self.curator.restore(version)
            return
        assert_agree(opened, past)
        self.curator.restore(version)
        self.model = {
            k: shown(past).get(k, replace(e, dropped=True)) for k, e in self.model.items()
        }

    @invariant()
    def agrees(self):
        self.curator.refresh()
        assert_agree(store := demoreel.open(self.path), self.model)
        assert list(self.curator.store) == list(store)
        self.versions[store.version] = self.model


TestCuration = Curation.TestCase
TestCuration.settings = settings(max_examples=10, stateful_step_count=25)
