"""Which episodes and steps a dataset has."""

from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import demoreel
from demoreel import Controls, Decision, InputError, WindowDataset
from envs import SampleEnv
from stores import flip, record


def starts(data, *names):
    return [tuple(int(sample[name]) for name in names) for sample in data]


def test_windows_are_centred_on_events(path):
    (episode,) = demoreel.collect_episodes(
        gym.make("demoreel/Wood-v0"), path, policy="expert", seed=0
    )
    data = WindowDataset(path, 4, ["rewards"], around="inventory_increased")
    assert [sample["rewards"].tolist() for sample in data] == [[0, 0, 1, 0]] * 3
    for options in ({"window": np.int64(4), "keys": "rewards"}, {"keys": {"rewards": np.uint8(4)}}):
        data = WindowDataset(path, around="inventory_increased", **options)
        assert [sample["rewards"].tolist() for sample in data] == [[0, 0, 1, 0]] * 3
    second = WindowDataset(path, range(-1, 1), ["rewards"], around=lambda e: e.get("after") == 2)
    assert starts(second, "step") == [(np.flatnonzero(episode["rewards"])[1],)]
    with pytest.raises(InputError, match=r"around='inventory_increase' kept none.*Did you mean"):
        WindowDataset(path, around="inventory_increase")


def test_idle_and_unlabelled_steps_start_no_window(played):
    def human(**named):
        return Decision("human", human=Controls(**named))

    steps = [
        human(),
        human(),
        human(yaw_delta=2),
        Controls(jump=True),
        Controls(),
        human(hotbar_slot=0),
    ]
    path = played(steps, mode="dagger")
    for options, expected in [
        ({"skip": "idle"}, [2, 3, 5]),
        ({"skip": "unlabelled"}, [0, 1, 2, 5]),
        ({"skip": ["idle", "unlabelled"]}, [2, 5]),
        ({"skip": "idle", "stride": 2}, [1, 2, 3, 4, 5]),
    ]:
        assert [step for (step,) in starts(WindowDataset(path, **options), "step")] == expected


def test_an_empty_selection_says_which_filter_emptied_it(played, stamped):
    path = played([Controls(jump=True), Decision("human", human=Controls())], mode="dagger")
    with pytest.raises(InputError, match="skip='unlabelled' kept none of the 1 steps"):
        WindowDataset(path, skip=["idle", "unlabelled"])

    def is_long(episode):
        return len(episode) > 99

    with pytest.raises(InputError, match=r"had 3 episodes, but select\(is_long\) kept none"):
        WindowDataset(demoreel.open(stamped).select(is_long).split()[0])
    with pytest.raises(InputError, match="validation side of split"):
        WindowDataset(demoreel.open(stamped).split(0)[1])


def test_a_filter_passes_over_a_damaged_episode_on_request(stamped):
    steps = record(stamped, range(3, 30)).lengths.sum()
    flip(stamped / "shards" / demoreel.open(stamped)[1].id / "steps.parquet", 9)
    with pytest.raises(demoreel.DamageError):
        WindowDataset(stamped, skip="unlabelled")
    data = WindowDataset(stamped, skip="unlabelled", on_damage="skip")
    assert (len(data), data.skipped) == (steps - 6, 1)


def test_a_view_is_a_store_of_its_episodes(stamped):
    store = demoreel.open(stamped)
    for view in (store.select([store[2].id, 0]), store.select(lambda e: e.seed != 1)):
        assert list(view) == [store[0], store[2]]
        assert (store[1] in view, view[store[2].id].seed, view.lengths.tolist()) == (
            False,
            2,
            [5, 7],
        )
        sample = WindowDataset(view)[-1]
        assert view[sample["episode_index"]].seed == sample["obs_state"][0, 0] == 2


def test_a_split_stays_put_as_the_store_grows(path):
    early = record(path, range(40), length=1).split(0.3)
    store = record(path, range(40, 200), length=1)
    train, validation = late = store.split(0.3)
    assert all(episode in now for was, now in zip(early, late, strict=True) for episode in was)
    assert sorted(episode.seed for episode in (*train, *validation)) == list(range(200))
    assert 25 < len(validation) < 95  # Five standard deviations: the ids are random.
    assert all(episode in validation for episode in store.split(0.1)[1])
    assert list(store.split(0.3, seed=1)[1]) != list(validation)


def test_stores_are_mixed_by_weight_and_no_step_is_left_out(tmp_path):
    small, large = record(tmp_path / "small", [0, 1]), record(tmp_path / "large", [5], length=60)
    assert len(WindowDataset([small, large.path])) == 71
    data = WindowDataset({small: 1, large.path: 2})
    counts = Counter(starts(data, "store_index", "episode_index", "step"))
    assert sum(n for (store, *_), n in counts.items() if store == 0) == len(data) / 3 == 30
    assert len(counts) == 71
    assert {n for (store, *_), n in counts.items() if store == 0} == {2, 3}
    assert all(
        data.stores[s["store_index"]][s["episode_index"]].seed == s["obs_state"][0, 0] for s in data
    )


def test_a_mismatch_is_named_with_the_remedy_that_works(played, stamped):
    steps = [Controls(yaw_delta=1)] * 8
    plain = played(steps)
    for other, message, remedy in [
        (
            played(steps, "slow", frame_skip=4),
            "20 steps a second.*slow has 5 .*rate=5",
            {"rate": 5},
        ),
        (played(steps, "large", size=24), r"obs_rgb is .*\(24, 24, 3\).*resize=", {"resize": 16}),
        (played(steps, "vpt", action_codec="vpt"), "action codec is Vpt", {"action_codec": "vpt"}),
    ]:
        with pytest.raises(InputError, match=message):
            WindowDataset([plain, other])
        data = WindowDataset([plain, other], **remedy)
        assert [sample["obs_rgb"].any() for sample in data.__getitems__([0, 8])] == [True, True]
        turns = [data[index]["label_controls"][0, 9] for index in (0, 8)]
        assert turns == ([4, 1] if "rate" in remedy else [1, 1])
    with pytest.raises(InputError, match=r"cannot be mixed.*actions must be alike"):
        WindowDataset([plain, stamped])
    with pytest.raises(InputError, match=r"no whole number of steps.*rate=20, or that divided"):
        WindowDataset(plain, rate=6)


def test_an_unknown_tick_rate_is_named_with_the_remedy_that_works(stamped):
    with pytest.raises(InputError, match=r"no known rate\. Give stride"):
        WindowDataset(stamped, rate=5)
    assert len(WindowDataset(stamped, stride=4)) == 18


def test_an_observation_that_differs_can_be_left_out(tmp_path):
    for size in (2, 3):
        env = SampleEnv(spaces.Dict(same=spaces.Box(0, 1), odd=spaces.Box(0, 1, (size,))))
        demoreel.collect_episodes(env, tmp_path / str(size), policy="random")
    with pytest.raises(InputError, match=r"obs_odd is .* Leave it out of keys\.$"):
        WindowDataset([tmp_path / "2", tmp_path / "3"])
    assert len(WindowDataset([tmp_path / "2", tmp_path / "3"], keys="obs_same")) == 6


def test_episodes_and_weighted_pairs_serve_as_stores(tmp_path):
    a, b = record(tmp_path / "a", [0, 1]), record(tmp_path / "b", [2])
    for given, seeds in [
        (a[:1], {0: 5}),
        (a[1], {1: 6}),
        ([a[1], b[0]], {1: 6, 2: 7}),
        ([a[:2], b], {0: 5, 1: 6, 2: 7}),
        ([(a[:1], 2), (b.path, 1)], {0: 14, 2: 7}),
    ]:
        assert Counter(int(s["obs_state"][0, 0]) for s in WindowDataset(given)) == seeds
    for wrong, message in [
        (5, "path of its folder, not 5"),
        ([a, None], "not None"),
        ([(a, 1), b], "Only some"),
        ([(a, "1")], "positive number"),
        (a[:0], "Give a store"),
    ]:
        with pytest.raises(InputError, match=message):
            WindowDataset(wrong)
