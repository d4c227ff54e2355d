"""Objects that curators click."""

import numpy as np

import demoreel
from demoreel import Curator
from demoreel.dataset.curation.clicks import clicks_of
from demoreel.dataset.format.log import Log


def test_two_simultaneous_clicks_on_one_episode_are_both_kept(path, monkeypatch):
    with demoreel.Writer(path) as writer:
        key = writer.add({"front": np.zeros((6, 32, 32, 3), np.uint8)})
    curator, rival, put = Curator(path), Curator(path), Log._put

    def put_after_the_rival(*arguments):
        monkeypatch.setattr(Log, "_put", put)
        rival.mark_object(key, 1, [(0.25, 0.25)])
        return put(*arguments)

    def clicked_steps():
        return [step for step, _ in clicks_of(demoreel.open(path)[key])]

    monkeypatch.setattr(Log, "_put", put_after_the_rival)
    curator.mark_object(key, 3, [(0.75, 0.75)])
    assert clicked_steps() == [1, 3]
    assert demoreel.check(path).ok  # The shard of the attempt that lost is gone.
    assert curator.mark_object(key, 2, []) is None
    curator.undo()
    assert clicked_steps() == [1]
