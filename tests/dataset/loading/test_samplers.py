import json
import sys
import tracemalloc
from itertools import chain, islice, pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import ConcatDataset, DataLoader, Subset

import demoreel
from demoreel import InputError, StreamSampler, WindowDataset, WindowSampler
from demoreel.dataset.loading.orders import RankShare, WindowOrder
from demoreel.dataset.shuffling import keys_of
from machine import running
from stores import flip, record


def in_global_order(ranks):
    """Ranks take turns within a batch."""
    batches = zip(*ranks, strict=True)
    return [
        b[at]
        for together in batches
        for at in range(len(together[0]))
        for b in together
        if at < len(b)
    ]


def samplers(size, batch_size, world_size, **options):
    return [
        WindowSampler(range(size), batch_size, 7, r, world_size, **options)
        for r in range(world_size)
    ]


@given(st.integers(1, 300), st.integers(1, 9), st.integers(1, 5))
def test_every_window_comes_once_and_every_rank_gets_as_many_batches(size, batch_size, world_size):
    ranks = samplers(size, batch_size, world_size)
    promised = [len(sampler) for sampler in ranks]
    served = [list(sampler) for sampler in ranks]
    assert [len(batches) for batches in served] == promised == promised[:1] * world_size
    order = in_global_order(served)
    assert sorted(order[:size]) == list(range(size))
    assert len(order) == size or (batch_size == 1 or size < world_size)
    assert len(order) - size < world_size
    assert all(0 < len(batch) <= batch_size for batch in chain(*served))


@given(st.integers(1, 200), *[st.integers(1, 5)] * 4, st.data())
def test_a_resumed_order_is_the_unbroken_one_with_any_ranks(
    size, batch, world, batch2, world2, data
):
    unbroken = WindowSampler(range(size), 3, seed=7)
    expected = [list(chain(*unbroken)) for _ in range(3)][1:]
    before = samplers(size, batch, world)
    taken = data.draw(st.integers(0, len(before[0]) - 1))
    for sampler in before:
        sampler.set_epoch(1)
    seen = in_global_order([list(islice(sampler, taken + 1))[:taken] for sampler in before])
    after = [WindowSampler(range(size), batch2, 0, rank, world2) for rank in range(world2)]
    for sampler in after:
        sampler.resume(json.loads(json.dumps(before[-1].state_after(taken))))
        sampler.set_epoch(1)
    promised = after[0].batches_left
    rest = [list(sampler) for sampler in after]
    assert len(rest[0]) == promised
    assert (seen + in_global_order(rest))[:size] == expected[0]
    assert in_global_order([list(sampler) for sampler in after])[:size] == expected[1]


def test_the_order_is_pinned_and_differs_by_seed_and_epoch():
    def first(seed, epoch):
        sampler = WindowSampler(range(1000), 5, seed)
        sampler.set_epoch(epoch)
        return tuple(next(iter(sampler)))

    assert first(0, 0) == (
        496,
        53,
        675,
        922,
        659,
    )  # A saved state must mean the same in every release.
    assert len({first(0, 0), first(0, 1), first(1, 0)}) == 3


def test_the_shuffle_is_global_and_even():
    order = np.concatenate(list(WindowSampler(range(100_000), 1000)))
    assert abs(np.corrcoef(order, np.arange(len(order)))[0, 1]) < 0.01
    assert abs(np.corrcoef(order[1:], order[:-1])[0, 1]) < 0.01
    sampler = WindowSampler(range(5), 5)
    firsts = np.bincount([next(iter(sampler))[0] for _ in range(500)])
    assert np.abs(firsts - 100).max() < 35


def test_a_trillion_windows_take_constant_memory():
    tracemalloc.start()
    batches = list(islice(WindowSampler(range(10**12), 64), 200))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e6
    assert len(set(chain(*batches))) == 12_800


def test_drop_last_and_no_shuffle():
    ranks = samplers(11, 2, 2, shuffle=False, drop_last=True)
    assert in_global_order([list(sampler) for sampler in ranks]) == list(range(8))
    with pytest.raises(InputError, match="do not fill one batch"):
        WindowSampler(range(3), 4, drop_last=True)


@pytest.mark.parametrize("kind", [WindowSampler, StreamSampler])
def test_resuming_is_exact_although_workers_read_ahead(stamped, kind):
    data = WindowDataset(stamped)

    def states(sampler, workers, most=None):
        loader = DataLoader(data, batch_sampler=sampler, num_workers=workers)
        return [batch["obs_state"].tolist() for batch in islice(loader, most)]

    sampler, resumed = kind(data, 2), kind(data, 2)
    seen = states(sampler, 2, most=3)
    resumed.resume(sampler.state_after(3))
    assert seen + states(resumed, 1) == states(kind(data, 2), 0)
    assert resumed.state_after(6)["epoch"] == resumed.epoch == 1


def test_a_state_of_a_store_that_has_grown_is_refused_with_the_version_to_open(stamped):
    state = WindowSampler(WindowDataset(stamped), 4).state_after(1)
    record(stamped, [3])
    with pytest.raises(InputError, match=r"versions \[4\]"):
        WindowSampler(WindowDataset(stamped), 4).resume(state)
    WindowSampler(WindowDataset(demoreel.open(stamped, version=4)), 4).resume(state)


@pytest.mark.parametrize(("window", "stride"), [(1, 1), (3, 1), (2, 2)])
def test_each_slot_follows_an_episode_and_says_where_it_begins(path, window, stride):
    data = WindowDataset(record(path, range(9)), window, stride=stride)
    ranks = [list(DataLoader(data, batch_sampler=StreamSampler(data, 2, 0, r, 2))) for r in (0, 1)]
    assert len(ranks[0]) == len(ranks[1])
    covered = set()
    for batches in ranks:
        assert batches[0]["first"].all()
        for was, now in pairwise(batches):
            follows = (now["episode_index"] == was["episode_index"]) & (
                now["step"] == was["step"] + window * stride
            )
            assert (follows == ~now["first"]).all()
            assert not now["step"][now["first"]].any()
        covered |= {tuple(s) for b in batches for s in b["obs_state"][b["mask"]].tolist()}
    assert covered == {(seed, t) for seed in range(9) for t in range(0, 5 + seed % 3, stride)}


def test_streams_keep_the_stores_weights(tmp_path):
    stores = {record(tmp_path / "a", [0, 3]): 3, record(tmp_path / "b", [6, 9]): 1}
    data = WindowDataset(stores, 5)
    loader = DataLoader(data, batch_sampler=StreamSampler(data, 1))
    assert sorted(int(batch["obs_state"][0, 0, 0]) for batch in loader) == [0, 0, 0, 3, 3, 3, 6, 9]


def test_a_damaged_window_in_a_stream_is_masked(stamped):
    flip(stamped / "shards" / demoreel.open(stamped)[1].id / "arrays.zarr/obs_rgb/c.0.0.0.0", 700)
    record(stamped, [3])
    data = WindowDataset(stamped, on_damage="skip")
    loader = DataLoader(data, batch_sampler=StreamSampler(data, 2))
    assert sum(batch["mask"].sum() for batch in loader) == len(data) - 1


def test_two_real_ranks_train_in_step_and_one_resumes_them(path, tmp_path):
    record(path, range(7))
    words = [sys.executable, "-m", "ranks", path, tmp_path]
    with running([*words, "0"]) as first, running([*words, "1"]) as second:
        for process in (first, second):
            assert process.wait(200) == 0, process.stderr.read()
    results = [json.loads((tmp_path / f"rank{rank}.json").read_text()) for rank in (0, 1)]
    assert results[0]["weights"] == results[1]["weights"]
    assert len(results[0]["streams"]) == len(results[1]["streams"])
    seen = [tuple(s) for result in results for batch in result["windows"] for s in batch]
    data = WindowDataset(path)
    assert len(set(seen)) == len(data) == 41
    sampler = WindowSampler(data, 5)
    sampler.resume(results[0]["state"])
    rest = [
        tuple(s)
        for b in DataLoader(data, batch_sampler=sampler)
        for s in b["obs_state"][:, 0].tolist()
    ]
    early = [tuple(s) for result in results for batch in result["windows"][:2] for s in batch]
    assert sorted(early + rest) == sorted(set(seen))


@pytest.mark.parametrize("window", [range(-3, 1), range(-2, 2), range(-1, 4)])
@pytest.mark.parametrize("stride", [1, 2])
def test_streams_that_look_back_serve_each_step_once_to_the_end(stamped, window, stride):
    data = WindowDataset(stamped, window, stride=stride)
    batches = list(DataLoader(data, batch_sampler=StreamSampler(data, 1)))
    served = [tuple(s) for b in batches for s in b["obs_state"][b["mask"]].tolist()]
    assert sorted(served) == [(seed, t) for seed in range(3) for t in range(0, 5 + seed, stride)]
    assert [bool(b["first"]) for b in batches] == [
        bool(b["obs_state"][b["mask"]][0, 1] == 0) for b in batches
    ]


def test_a_state_is_refused_by_other_episodes_of_the_same_lengths(path):
    store = record(path, [0, 3])
    ours, theirs = (WindowDataset(store.select([at])) for at in (0, 1))
    for was, now in [
        (ours, theirs),
        (ConcatDataset([ours]), ConcatDataset([theirs])),
        (Subset(ours, [0, 1, 2]), Subset(ours, [0, 1, 3])),
    ]:
        state = WindowSampler(was, 1).state_after(1)
        WindowSampler(was, 1).resume(state)
        with pytest.raises(InputError, match="other episodes or windows"):
            WindowSampler(now, 1).resume(state)


def test_a_state_is_refused_where_a_setting_changes_the_order(stamped):
    data = WindowDataset(stamped, 4)
    with pytest.raises(InputError, match="shuffle True, and now it is False"):
        WindowSampler(data, 2, shuffle=False).resume(WindowSampler(data, 2).state_after(1))
    state = StreamSampler(data, 2).state_after(1)
    with pytest.raises(InputError, match=r"window range\(0, 4\)"):
        StreamSampler(WindowDataset(stamped, range(-3, 1)), 2).resume(state)


@pytest.mark.parametrize("kind", [WindowSampler, StreamSampler])
def test_a_store_is_refused_in_place_of_the_dataset(stamped, kind):
    store = demoreel.open(stamped)
    for wrong in (str(stamped), stamped, store, store[:2], [store], {store: 1}, 5):
        with pytest.raises(InputError, match=r"Make one with demoreel\.WindowDataset"):
            kind(wrong)


@pytest.mark.parametrize("workers", [0, 1])
def test_the_length_is_a_whole_epochs_before_during_and_after_a_resumed_pass(stamped, workers):
    data = WindowDataset(stamped)
    sampler = WindowSampler(data, 2)
    loader, state = (
        DataLoader(data, batch_sampler=sampler, num_workers=workers),
        sampler.state_after(5),
    )
    sampler.resume(state)
    assert (len(loader), sampler.batches_left) == (9, 4)
    assert [len(loader) for _ in loader] == [9] * 4
    sampler.resume(state)
    for _ in loader:
        break
    assert (len(loader), sampler.batches_left) == (9, 9)


@given(st.integers(1, 200), st.integers(1, 9), st.integers(2, 5))
def test_batches_that_are_gathered_are_of_one_size_and_end_in_masked_fillers(size, batch, ranks):
    order, keys = WindowOrder(size, True, False), keys_of(0)
    shares = (RankShare(batch, rank, ranks, gathered=True) for rank in range(ranks))
    *earlier, last = zip(*(order.batches(share, 0, keys) for share in shares), strict=True)
    assert all(len({*map(len, together)}) == 1 for together in (*earlier, last))
    assert sorted([*chain(*chain(*earlier, last))][:size]) == list(range(size))
    if earlier and batch >= ranks:
        fillers = [flag for picks in last for flag in picks.fillers or [False] * len(picks)]
        assert (sum(fillers), fillers) == (-size % ranks, sorted(fillers))


def test_the_windows_that_fill_a_streams_last_slots_are_masked(store):
    data = WindowDataset(store, weights=demoreel.StepWeights())
    batches = list(DataLoader(data, batch_sampler=StreamSampler(data, 4)))
    for key in ("mask", "label_mask", "weight"):
        served = [tuple(s) for b in batches for s in b["obs_state"][b[key] > 0].tolist()]
        assert (len(batches) * 4, len(served), len(set(served))) == (20, 18, 18)


def test_a_sampler_given_with_no_batch_size_serves_the_same_batches(stamped):
    data = WindowDataset(stamped)
    for kind in (WindowSampler, StreamSampler):
        whole = DataLoader(data, sampler=kind(data, 4), batch_size=None, num_workers=1)
        expected = DataLoader(data, batch_sampler=kind(data, 4))
        torch.testing.assert_close(list(whole), list(expected))
    with pytest.raises(InputError, match="batch_sampler=, not sampler="):
        list(DataLoader(data, sampler=WindowSampler(data, 4)))
