"""What must hold of a store, whatever has happened to it."""

from typing import NamedTuple

import numpy as np

import demoreel
from envs import stamped_action
from stores import assert_stamped


class Shown(NamedTuple):
    """What a store shows of an episode of tests/Stamp-v0. Its seed settles all the rest."""

    start: int
    stop: int
    tags: tuple[str, ...] = ()
    relabelled: bool = False


def length_of(seed):
    return 5 + seed % 3


def whole(*seeds):
    return {seed: Shown(0, length_of(seed)) for seed in seeds}


def new_rewards(episode):
    return np.ones(len(episode))


def shown(episode):
    """Having verified that it is whole, and has its own frames and exact controls."""
    steps = range(episode.offset, episode.offset + len(episode))
    actions = np.array([stamped_action(episode.seed, step) for step in steps])
    if episode.lossy_columns:
        assert len(episode["obs_rgb"]) == len(episode) + 1
        np.testing.assert_array_equal(episode["executed_controls"], actions)
    else:
        assert_stamped(episode)
    rewards = new_rewards(episode) if episode.relabelled else actions[:, 1]
    np.testing.assert_array_equal(episode["rewards"], rewards)
    if not episode.trimmed_end:
        ended = steps.stop == length_of(episode.seed)
        assert episode.end_reason in (["terminated"] if ended else ["interrupted", "error"])
    return Shown(steps.start, steps.stop, episode.tags, bool(episode.relabelled))


def contents(store):
    """By seed."""
    found = {episode.seed: shown(episode) for episode in store}
    assert len(found) == len(store), "an episode is there twice"
    return found


def sound_contents(path):
    """The same, of a store that also passes its check and replays exactly."""
    assert demoreel.check(path).problems == []
    store = demoreel.open(path)
    assert [replay for replay in demoreel.replay_episodes(store) if not replay.exact] == []
    return contents(store)


def assert_at_worst_torn(path):
    """A power cut can leave noise at the end of a journal, and `check` cannot tell it from rot."""
    assert [p for p in demoreel.check(path).problems if "demoreel recover" not in p.message] == []


def assert_tidy(path):
    """Whatever was left half done, recovery and gc can clear it all away."""
    demoreel.find_garbage(path, keep_days=0).delete()
    assert not list(path.glob("journal/*/*"))
    assert not demoreel.find_garbage(path, keep_days=0).bytes
    assert len(list(path.glob("shards/*"))) <= len(demoreel.open(path))
