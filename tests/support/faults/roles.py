"""What the processes do that are killed at random, or that work on one store at once."""

import itertools
import os
import random
from contextlib import suppress

import demoreel
from envs import stamp, stamped_action
from faults import prepare_to_die
from faults.promises import Shown, contents, length_of, new_rewards
from machine import processes, wait_for
from stores import play, recorder


def do_anything(path, found, seed, first_seed, line):
    """Before each thing that it does, it sends its name and the contents before and after."""
    prepare_to_die()
    dice, seeds = random.Random(seed), itertools.count(first_seed)

    def will(doing, after):
        nonlocal found
        line.send((doing, found, after))
        found = after

    will("recovery", found)
    env, curator = recorder(path), demoreel.Curator(path)
    while True:
        doing = dice.choice(["recording"] * 4 + ["an edit", "relabelling", "compaction", "gc"])
        if doing == "recording":
            will(doing, found)
            env.reset(seed=(seed := next(seeds)))
            for step in range(length_of(seed)):
                will(doing, found | {seed: Shown(0, step + 1)})
                env.step(stamped_action(seed, step))
            continue
        will("a commit", found)
        curator.refresh()
        episode = dice.choice(curator.store)
        was = found[episode.seed]
        if doing == "an edit" and len(found) > 4:
            will(doing, {seed: shown for seed, shown in found.items() if seed != episode.seed})
            curator.drop(episode)
        elif doing == "an edit" and len(episode) > 1:
            will(doing, found | {episode.seed: was._replace(start=was.start + 1)})
            curator.trim(episode, 1)
        elif doing == "relabelling":
            will(doing, found | {episode.seed: was._replace(relabelled=True)})
            demoreel.relabel(episode, reward=new_rewards)
        elif doing == "compaction":
            will(doing, found)
            demoreel.compact(path)
        else:
            will("gc", found)
            demoreel.find_garbage(path, keep_days=0).delete()


def last_word(line):
    with line, suppress(EOFError):
        while True:
            word = line.recv()
    return word


class Crowd:
    """What the processes share that work on one store at once."""

    def __init__(self, writers, episodes):
        self.seeds = [range(first, episodes, writers) for first in range(writers)]
        self.written = processes.Event()
        # For each role that reads, a version that it will never go back beyond.
        self.pins = processes.Array("q", len(_READING), lock=False)
        self.work_done = processes.Array("q", len(_READING) + 1, lock=False)
        self._start = processes.Barrier(writers + len(_READING) + 1)

    def write(self, path, seeds):
        self._start.wait()
        with recorder(path) as env:
            for seed in seeds:
                play(env, seed)
                demoreel.open(path)  # This waits for the commit, so that there are many races.

    def keep_reading(self, path, number):
        self._start.wait()
        memory = {}
        for _ in self._rounds():
            store = demoreel.open(path)
            self.pins[number] = store.version
            self.work_done[number] += _READING[number](store, memory)
        self.pins[number] = 2**62

    def keep_clearing(self, path):
        """It spares what readers have open, as the days that gc keeps do for a real one."""
        self._start.wait()
        for _ in self._rounds():
            garbage = demoreel.find_garbage(path, keep_days=0)
            wait_for(lambda: min(self.pins) >= garbage.kept_from, 600)  # noqa: B023
            self.work_done[-1] += len(garbage.delete())

    def others(self, path):
        readers = [(self.keep_reading, (path, number)) for number in range(len(_READING))]
        return [*readers, (self.keep_clearing, (path,))]

    def _rounds(self):
        """The last begins after the writers have ended."""
        while not self.written.wait(0.1):
            yield
        yield


def take(role, arguments, environment):
    os.environ.update(environment)
    role(*arguments)


def curated(seed):
    """What the curator makes of an episode. It drops every fifth."""
    return None if seed % 5 == 4 else Shown(seed % 2, length_of(seed), ("seen",), seed % 5 == 3)


def _curate(store, memory):
    curator, new = demoreel.Curator(store), store.where("'seen' not in tags")
    for episode in new:
        if not (wanted := curated(episode.seed)):
            curator.drop(episode)
        elif wanted.start:
            curator.trim(episode, wanted.start)
    curator.tag(new, "seen")
    if len(chosen := new.select(lambda episode: episode.seed % 5 == 3)):
        assert demoreel.relabel(chosen, reward=new_rewards).skipped == []
    return len(new)


def _compact(store, memory):
    result = demoreel.compact(store.path, steps=64)
    assert result.skipped == []
    return result.episodes


def _read(store, memory):
    found = contents(store)
    assert all(seed in found for seed in memory if curated(seed)), "an episode has gone"
    assert all(shown.stop == length_of(seed) for seed, shown in found.items())
    memory |= found
    return len(found)


def _load(store, memory):
    data = demoreel.WindowDataset(store, window=3, keys=["obs_rgb", "obs_state"])
    for at in range(0, len(data), 7):
        window = data[at]
        seed, step = window["obs_state"][0].int().tolist()
        assert (window["obs_rgb"][0].numpy() == stamp(seed, step)).all()
    return len(data)


def _check(store, memory):
    assert demoreel.check(store.path).problems == []
    return 1


_READING = [_curate, _compact, _read, _load, _check]
