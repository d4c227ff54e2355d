"""Merging, discretising and weighting."""

import numpy as np
import pytest
from gymnasium import spaces
from torch.utils.data import DataLoader

import demoreel
from demoreel import Controls, Decision, StepWeights, WindowDataset, action_codec
from envs import SampleEnv


def whole(data, key):
    return next(iter(DataLoader(data, len(data))))[key][:, 0].numpy()


def test_a_stride_adds_turns_and_keeps_presses(played):
    steps = [
        Controls(yaw_delta=1.5, move_x=-1, hotbar_slot=7),
        Controls(yaw_delta=2, jump=True, move_x=1, move_z=-1, hotbar_slot=2),
        Controls(yaw_delta=2.5, pitch_delta=-1),
        Controls(),
        Controls(drop=True, yaw_delta=1),
    ]
    keys = ["label_controls", "label_actions", "actions", "tick"]
    sample = WindowDataset(played(steps), 3, keys, stride=4)[0]
    merged = Controls(1, -1, jump=True, yaw_delta=6, pitch_delta=-1, hotbar_slot=2)
    assert list(map(Controls.from_array, sample["label_controls"][:2])) == [merged, steps[4]]
    assert (
        sample["label_actions"][0].tolist()
        == action_codec("fine").encode(merged.to_array()).tolist()
    )
    assert (sample["tick"].tolist(), sample["mask"].tolist()) == ([0, 4, 5], [True, True, False])


def test_merged_20_hz_controls_turn_a_5_hz_player_the_same_way(played):
    turns = np.random.default_rng(0).normal(0, 2, (40, 2))
    quick = played([Controls(yaw_delta=yaw, pitch_delta=pitch) for yaw, pitch in turns])
    sample = WindowDataset(quick, 10, ["obs_pose", "label_controls"], rate=5)[0]
    slow = played(sample["label_controls"], "slow", frame_skip=4)
    np.testing.assert_allclose(
        demoreel.open(slow)[0]["obs_pose"][:10, 6:8], sample["obs_pose"][:, 6:8], atol=1e-6
    )


def test_a_stride_that_is_labelled_only_in_part_is_masked(played):
    hands = Decision("human", policy=Controls(), human=Controls(yaw_delta=2))
    data = WindowDataset(
        played([Controls(), hands, hands, hands, Controls()], mode="dagger"), stride=2
    )
    assert whole(data, "label_mask").tolist() == [False, True, True, False, False]
    np.testing.assert_array_equal(whole(data, "label_controls")[:, 9], [0, 4, 4, 0, 0])
    assert whole(data, "label_actions")[:, 0].tolist() == [-1, 1, 1, -1, -1]


def test_another_envs_actions_merge_by_their_kind_or_as_told(path):
    space = spaces.Dict(
        arm=spaces.Box(-9, 9, ()), grip=spaces.MultiBinary(1), gear=spaces.Discrete(3, start=-1)
    )
    script = iter([(1, 0, -1), (2, 1, 0), (6, 0, 1)])
    policy = lambda _: dict(zip(("arm", "grip", "gear"), next(script), strict=True))  # noqa: E731
    demoreel.collect_episodes(SampleEnv(None, space), path, policy=policy)
    keys = ["rewards", "truncated", *(f"label_controls_{part}" for part in ("arm", "grip", "gear"))]
    data = WindowDataset(path, keys=keys, stride=2)
    assert [whole(data, key).ravel().tolist() for key in keys] == [
        [2, 2, 1],
        [False, True, True],
        [1.5, 4, 6],
        [1, 1, 0],
        [-1, 0, 1],
    ]
    summed = WindowDataset(path, keys=keys, stride=2, merge={"arm": "sum"})
    assert whole(summed, "label_controls_arm").tolist() == [3, 8, 6]


@pytest.mark.parametrize("name", ["survival", "vpt"])
@pytest.mark.parametrize("stride", [1, 3])
def test_slow_turns_are_lost_without_carry_and_kept_with_it(played, name, stride):
    path, codec = played([Controls(yaw_delta=0.07, pitch_delta=-0.05)] * 300), action_codec(name)
    options = {"keys": ["label_actions"], "action_codec": name, "stride": stride}
    assert not codec.decode(whole(WindowDataset(path, **options), "label_actions"))[:, 9:11].any()
    carried = whole(WindowDataset(path, carry=True, **options), "label_actions")
    turned = codec.decode(carried[::stride])[:, 9:11].cumsum(axis=0)
    truth = np.arange(1, len(turned) + 1)[:, None] * stride * np.array([0.07, -0.05])
    assert np.abs(turned - truth).max() <= {"survival": 3, "vpt": 0.31}[name]
    window = WindowDataset(path, 5, carry=True, **options)[30]["label_actions"]
    np.testing.assert_array_equal(window, carried[30::stride][:5])


def test_carrying_never_turns_a_player_who_holds_still():
    for name, flick in [("survival", 3), ("survival", 90), ("vpt", 90)]:
        codec = action_codec(name)
        controls = [Controls(yaw_delta=flick).to_array(), *[Controls().to_array()] * 5]
        assert not codec.carry(controls)[1:, 9].any()


def test_uniform_bins_carry_and_start_afresh_at_a_break():
    codec = action_codec("uniform", space=spaces.Box(-1, 1, (1,)), bins=3)
    assert codec.carry(np.full((6, 1), 0.3)).ravel().tolist() == [0, 1, 0, 0, 1, 0]
    assert codec.carry(np.full((4, 1), 0.3), [1]).ravel().tolist() == [0, 0, 1, 0]


def test_discretising_at_load_time_equals_recording_in_that_codec(played):
    steps = [Controls(move_z=1, yaw_delta=turn) for turn in np.linspace(-12, 12, 9)]
    codec = action_codec("vpt", scheme="linear")
    data = WindowDataset(played(steps), action_codec=codec)
    recorded = demoreel.open(played(steps, "vpt", action_codec=codec))[0]
    np.testing.assert_array_equal(whole(data, "label_actions"), recorded["label_actions"])
    assert data.spec.action_codecs == (codec,)


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        (StepWeights(source={"human": 3}), [1, 1, 1, 3, 3, 3, 1, 0]),
        (StepWeights(round={2: 0.5, 1: 9}), [0.5] * 7 + [0]),
        (StepWeights(round={"2": 0.5}), [0.5] * 7 + [0]),
        (
            StepWeights(round=lambda number: 2**number, source={"agent": 0}),
            [0, 0, 0, 4, 4, 4, 0, 0],
        ),
        (
            StepWeights(before_takeover=0, after_takeover=5, takeover_steps=2),
            [1, 0.5, 0, 5, 3, 1, 1, 0],
        ),
    ],
)
def test_steps_are_weighted_and_those_with_no_label_weigh_nothing(played, weights, expected):
    learner = Decision("agent", policy=Controls(), expert=Controls())
    steps = (
        [learner] * 3 + [Decision("human", human=Controls(use=True))] * 3 + [learner, Controls()]
    )
    path = played(steps, mode="dagger", round=2)
    assert WindowDataset(path, 9, weights=weights, pad="edge")[0]["weight"].tolist() == [
        *expected,
        0,
    ]
    own = WindowDataset(path, keys={"obs_rgb": 1, "label_actions": 8}, weights=weights)
    assert own[0]["weight"].tolist() == expected


@pytest.mark.parametrize(
    "settings",
    [
        {"source": {"humn": 2}},
        {"source": 3},
        {"source": {"human": "3"}},
        {"round": {1: -1}},
        {"round": {"first": 1}},
        {"round": [1, 2]},
        {"after_takeover": None},
        {"takeover_steps": 0},
        {"takeover_steps": "20"},
    ],
)
def test_bad_weights_are_refused(settings):
    with pytest.raises(demoreel.InputError, match=next(iter(settings))):
        StepWeights(**settings)


def test_weights_by_a_lambda_reach_a_spawned_worker(played):
    data = WindowDataset(played([Controls()], round=2), weights=StepWeights(round=lambda n: 3**n))
    (batch,) = DataLoader(data, num_workers=1, multiprocessing_context="spawn", timeout=99)
    assert batch["weight"].tolist() == [[9]]


@pytest.mark.parametrize(("dtype", "most"), [("int8", 127), ("uint8", 255), ("float16", 60_000)])
def test_a_sum_never_overflows(path, dtype, most):
    env = SampleEnv(None, spaces.Box(0, most, (1,), dtype))
    demoreel.collect_episodes(env, path, policy=lambda _: np.array([most], dtype))
    keys = ["actions", "label_controls", "executed_controls"]
    data = WindowDataset(path, keys=keys, stride=3, merge="sum")
    for key in keys:
        assert whole(data, key).ravel().tolist() == [3 * most, 2 * most, most]
        assert data.statistics()[key].max == 3 * most


@pytest.mark.parametrize(
    ("space", "merge"),
    [
        (spaces.Discrete(3), "sum"),
        (spaces.Discrete(3), "mean"),
        (spaces.MultiDiscrete([3, 3]), "sum"),
        (spaces.MultiBinary(2), "sum"),
        (spaces.Dict(arm=spaces.Box(0, 1), gear=spaces.Discrete(3)), "sum"),
    ],
)
def test_a_merge_that_would_make_no_action_is_refused(path, space, merge):
    demoreel.collect_episodes(SampleEnv(None, space), path, policy="random")
    with pytest.raises(demoreel.InputError, match=r"does not suit.*Choose from first, last, max"):
        WindowDataset(path, stride=2, merge=merge)
