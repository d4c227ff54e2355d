"""Each kind of work that changes a store, and what may be found if it is cut off."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import gymnasium as gym

import demoreel
from envs import stamped_action
from faults import effort
from faults.promises import (
    Shown,
    assert_at_worst_torn,
    assert_tidy,
    contents,
    length_of,
    new_rewards,
    sound_contents,
    whole,
)
from stores import files_of, flip, play, record, recorder


@dataclass(frozen=True)
class Recording:
    """Makes a store, finishes an episode, and closes during the next.

    It says how many steps have returned, by seed.
    """

    frames: object = None

    def prepare(self, path):
        pass

    def __call__(self, path, caller):
        returned = {}
        with self._recorder(path) as env:
            for seed, steps in {0: length_of(0), 1: 2}.items():
                env.reset(seed=seed)
                for step in range(steps):
                    env.step(stamped_action(seed, step))
                    caller.say(returned := returned | {seed: step + 1})
                    if (seed, step) == (0, 1):
                        caller.rest()

    def verify(self, path, said, promised, finished):
        """The steps that were `promised` are there, and at most one more than it has `said`."""
        said, promised = said or {}, promised or {}
        if (path / "log/000000000001.json").exists():
            assert_at_worst_torn(path)
            seen = contents(demoreel.open(path))
        else:
            seen = {}
        assert not finished or seen == whole(0) | {1: Shown(0, 2)}
        with self._recorder(path) as env:  # The next writer recovers.
            env.reset(seed=9)
        found = sound_contents(path)
        assert found.items() >= seen.items()
        for seed in (0, 1):
            steps = found[seed].stop if seed in found else 0
            assert promised.get(seed, 0) <= steps <= said.get(seed, 0) + 1
        assert_tidy(path)

    def _recorder(self, path):
        return demoreel.Recorder(gym.make("tests/Stamp-v0"), path, frames=self.frames)


@dataclass(frozen=True)
class Change:
    """Takes a store through `states`, a commit at a time. Doing it again finishes it."""

    prepare: Callable
    work: Callable
    states: list[dict[int, Shown]]

    def __call__(self, path, caller):
        self.work(path)

    def verify(self, path, said, promised, finished):
        assert_at_worst_torn(path)
        assert contents(demoreel.open(path)) in self.states[-1 if finished else 0 :]
        self.work(path)
        demoreel.recover(path)
        assert_tidy(path)
        assert sound_contents(path) == self.states[-1]


@dataclass(frozen=True)
class Salvage(Change):
    """Recovers a damaged journal, whose bytes must be kept somewhere at every moment."""

    def verify(self, path, said, promised, finished):
        super().verify(path, said, promised, finished)
        (kept,) = path.glob("damaged/[!.]*")
        assert kept.joinpath("entries").read_bytes() == (path.parent / "entries").read_bytes()
        assert all(files_of(kept).values())
        assert len(files_of(kept)) == 2


@dataclass(frozen=True)
class Repairing(Change):
    def verify(self, path, said, promised, finished):
        assert demoreel.check(path).ok or not finished
        self.work(path)
        assert sound_contents(path) == self.states[-1]
        assert b"rubbish" in map(Path.read_bytes, path.glob("damaged/[!.]*"))


def abandoned(path, running):
    """A store of seed 0, with a dead writer's journal for each seed, of so many steps."""
    live = path.with_name("live")
    record(live, [0])
    envs = [recorder(live) for _ in running]
    for env, (seed, steps) in zip(envs, running.items(), strict=True):
        play(env, seed, steps)
    shutil.copytree(live, path)  # Nobody holds the copy's locks.
    for env in envs:
        env.close()
    shutil.rmtree(live)


def _three(path):
    record(path, [0, 1, 2])


def _with_damaged_journal(path):
    abandoned(path, {1: 4})
    (entries,) = path.glob("journal/*/*/entries")
    flip(entries, -9)
    shutil.copy(entries, path.parent)


def _before_a_checkpoint(path):
    _three(path)
    curator = demoreel.Curator(path)
    for _ in range(47):
        curator.undo(curator.drop(curator.store[0]))
    assert curator.note(curator.store[0], "the next is due a checkpoint").number == 99


def _with_garbage(path):
    _three(path)
    curator = demoreel.Curator(path)
    curator.drop(curator.store[1])
    demoreel.compact(path)


def _with_damaged_log(path):
    _three(path)
    (path / "log/000000000002.json").write_bytes(b"rubbish")
    (path / "log/000000000004.json").unlink()


def _beside_another(path):
    record(path, [0])
    record(path.with_name("other"), [1, 2])


def _recover(path):
    demoreel.recover(path)


def _repair(path):
    demoreel.repair(path)


def _edit(path):
    curator = demoreel.Curator(path)
    curator.tag(curator.store, "keep")
    curator.trim(curator.store[0].untrimmed, 1, 4)
    curator.drop(curator.store.where("seed == 1"))


def _tag(path):
    curator = demoreel.Curator(path)
    curator.tag(curator.store, "keep")


def _relabel(path):
    demoreel.relabel(demoreel.open(path)[1], reward=new_rewards)


def _compact(path):
    demoreel.compact(path)


def _gc(path):
    demoreel.find_garbage(path, keep_days=0).delete()


def _from_other(copy, path):
    getattr(demoreel, copy)(path.with_name("other"), path)


_THREE = whole(0, 1, 2)
_TAGGED = {seed: was._replace(tags=("keep",)) for seed, was in _THREE.items()}
_TRIMMED = _TAGGED | {0: Shown(1, 4, ("keep",))}


JOBS = {
    "record": Recording(),
    "record video": Recording(demoreel.frame_codec("video", columns=["obs_rgb"])),
    "recover": Change(
        partial(abandoned, running={1: 4}), _recover, [whole(0), whole(0) | {1: Shown(0, 4)}]
    ),
    "salvage": Salvage(_with_damaged_journal, _recover, [whole(0), whole(0) | {1: Shown(0, 3)}]),
    "edit": Change(_three, _edit, [_THREE, _TAGGED, _TRIMMED, {s: _TRIMMED[s] for s in (0, 2)}]),
    "checkpoint": Change(_before_a_checkpoint, _tag, [_THREE, _TAGGED]),
    "relabel": Change(_three, _relabel, [_THREE, _THREE | {1: Shown(0, 6, relabelled=True)}]),
    "compact": Change(_three, _compact, [_THREE]),
    "gc": Change(_with_garbage, _gc, [whole(0, 2)]),
    "repair": Repairing(_with_damaged_log, _repair, [_THREE]),
    "merge": Change(_beside_another, partial(_from_other, "merge"), [whole(0), _THREE]),
    "convert": Change(  # A commit that is refused does not hold up the next.
        _beside_another,
        partial(_from_other, "convert"),
        [whole(0), whole(0, 1), whole(0, 2), _THREE],
    ),
}
# The others are made of the same parts.
USUAL_JOBS = effort(["record", "recover", "edit", "compact", "gc"], list(JOBS))
