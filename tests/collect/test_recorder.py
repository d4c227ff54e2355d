import threading

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env, data_equivalence

import demoreel
from demoreel import Controls, Decision, InputError, Recorder
from demoreel.schemas.leaves import assemble
from envs import SampleEnv, StampEnv, stamped_action
from machine import python
from peers import ScriptedHands
from stores import assert_sound, play, record, recorder

SPACES = [
    spaces.Box(-np.inf, np.inf, (2, 3), np.float64),
    spaces.Box(-1, 1, (), np.float32),
    spaces.Box(0, 1, (2,), np.float16),
    spaces.Box(0, 2**62, (2,), np.uint64),
    spaces.Box(0, 1, (0,), np.float32),
    spaces.Discrete(5, start=-2),
    spaces.MultiDiscrete([[2, 3], [4, 5]], start=[[1, 1], [0, -3]]),
    spaces.MultiBinary([2, 2]),
    spaces.Text(6, min_length=0, charset="aé漢 \0\n"),
    spaces.Tuple([spaces.Discrete(2), spaces.Dict(a=spaces.Text(3), b=spaces.Box(0, 1, (1,)))]),
    spaces.Dict({"../x y": spaces.Box(0, 255, (4, 4, 3), np.uint8), "a.b": spaces.Discrete(2)}),
]


@pytest.mark.parametrize("space", SPACES, ids=lambda space: type(space).__name__)
def test_any_space_comes_back_exactly_and_replays(path, space):
    env = SampleEnv(space, space)
    (episode,) = demoreel.collect_episodes(env, path, policy="random")
    spec = episode.spec
    assert spec.observation_space.to_gym() == spec.action_space.to_gym() == space
    for prefix, given in [("obs", env.observations), ("label_controls", env.actions)]:
        columns = [episode[leaf.column(prefix)] for leaf in spec.observation_leaves]
        stored = [assemble(spec.observation_space, row) for row in zip(*columns, strict=True)]
        np.testing.assert_equal(stored, given)
    assert demoreel.check(path).ok
    assert demoreel.replay_episodes(path, env=SampleEnv(space, space))[0].exact


def test_nested_keys_are_joined_and_clashes_are_refused(path):
    inner = spaces.Dict(b=spaces.Discrete(2))
    (episode,) = demoreel.collect_episodes(SampleEnv(spaces.Dict(a=inner)), path, policy="random")
    assert "obs_a_b" in episode
    with pytest.raises(InputError, match="both be the column 'obs_a_b'"):
        Recorder(SampleEnv(spaces.Dict(a=inner, a_b=spaces.Discrete(2))), path)


def test_the_caller_sees_what_the_env_gives(path):
    with Recorder(gym.make("CartPole-v1"), path) as env, gym.make("CartPole-v1") as bare:
        assert data_equivalence(env.reset(seed=3), bare.reset(seed=3), exact=True)
        assert data_equivalence(env.step(1), bare.step(1), exact=True)


def test_any_info_is_kept_as_it_was_at_the_time(path):
    shared = {"array": np.zeros(2)}
    infos = iter([{}, {"a": float("nan"), 3: (1, b"\xff")}, shared, {"lock": threading.Lock()}])
    with Recorder(SampleEnv(info=lambda: next(infos)), path) as env:
        env.reset()
        for _ in range(3):
            env.step(0)
            shared["array"] += 1
    stored = demoreel.open(path)[0]["info"]
    np.testing.assert_equal(
        list(stored[:3]), [{}, {"a": np.nan, 3: (1, b"\xff")}, {"array": [1, 1]}]
    )
    assert "lock" in stored[3]["lock"]


def test_a_seed_is_drawn_if_none_is_given_and_zero_is_a_seed(path):
    with Recorder(gym.make("CartPole-v1"), path) as env:
        for seed in (None, 0, None, 0, None):
            env.reset(seed=seed, options={"low": -0.1, "high": 0.1})
            env.step(0)
    seeds = [episode.seed for episode in demoreel.open(path)]
    assert seeds[1] == 0
    assert seeds[2] == seeds[4] != seeds[0]
    assert all(result.exact for result in demoreel.replay_episodes(path))


def test_a_reset_interrupts_and_a_double_reset_stores_nothing(path):
    with recorder(path) as env:
        env.reset(seed=9)
        play(env, 0, steps=2)
        env.reset(seed=9)
    assert [(len(e), e.end_reason, e.success) for e in assert_sound(path)] == [
        (2, "interrupted", None)
    ]


def test_no_step_is_recorded_after_the_end(path):
    with recorder(path) as env:
        play(env, 0)
        with pytest.raises(gym.error.ResetNeeded):
            env.step(stamped_action(0, 5))
    assert len(assert_sound(path)[0]) == 5


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ([np.nan, 0], "must be finite"),
        ([1e300, 0], "must be finite"),
        ([0, 0, 0], r"shape \(3,\)"),
        ("left", "must be numbers"),
        (None, "gave None"),
        (Controls(), "does not take Controls"),
    ],
)
def test_a_bad_action_never_reaches_the_env_and_the_episode_goes_on(path, action, message):
    with recorder(path) as env:
        play(env, 0, steps=1)
        with pytest.raises(InputError, match=message):
            env.step(action)
        env.step(torch.tensor(stamped_action(0, 1)[None], requires_grad=True))
    assert len(assert_sound(path)[0]) == 2


def test_an_env_that_crashes_ends_its_episode_as_an_error_and_recording_goes_on(path):
    with recorder(path, crash_at=3) as env:
        with pytest.raises(ZeroDivisionError):
            play(env, 0)
        play(env, 1, steps=2)
    crashed, after = assert_sound(path)
    assert (len(crashed), crashed.end_reason, len(after)) == (3, "error", 2)
    assert crashed.error == "ZeroDivisionError: the physics blew up"


def test_an_observation_is_stored_exactly_or_refused_by_name(path):
    def giving(value, dtype):
        space = spaces.Box(0, 9, (), dtype)
        return gym.wrappers.TransformObservation(SampleEnv(), lambda _: value, space)

    for _ in range(2):
        (episode,) = demoreel.collect_episodes(giving(0.1, np.float32), path, policy="random")
        assert episode["obs"].tolist() == [0.1] * 4
    assert demoreel.replay_episodes(path, env=giving(0.1, np.float32))[1].exact
    with pytest.raises(demoreel.RolloutError, match="cannot keep exactly"):
        demoreel.collect_episodes(giving(0.1, np.uint8), path / "other", policy="random")


def test_tensors_and_metadata_keep_their_values(path):
    info = {"value": torch.tensor([0.5], dtype=torch.bfloat16), "success": torch.tensor(True)}
    metadata = {"size": (3, 4), 7: None}
    episodes = [
        demoreel.collect_episodes(SampleEnv(info=given), path, policy="random", metadata=metadata)[
            0
        ]
        for given in (lambda: info, lambda: {"success": np.nan})
    ]
    assert [episode.success for episode in episodes] == [True, None]
    assert episodes[0]["info"][0]["value"].tolist() == [0.5]
    assert episodes[0].metadata == metadata


@pytest.mark.parametrize("mode", ["human", "dagger"])
def test_a_human_at_the_backends_own_window_is_the_label(path, mode):
    with Recorder(
        gym.make("demoreel/Survival-v0", backend=ScriptedHands()), path, mode=mode
    ) as env:
        env.reset()
        for _ in range(2):
            env.step(np.zeros(15, int))
    episode = demoreel.open(path)[0]
    assert (episode["control_source"][1], episode["label_controls"][1, 9]) == ("human", 2.25)


def test_a_wrapper_that_repeats_actions_lengthens_the_step(path):
    env = gym.wrappers.RepeatAction(gym.make("demoreel/Wood-v0"), 4)
    assert demoreel.collect_episodes(env, path, policy="random", max_steps=2)[0].ticks_per_step == 4


def test_a_recorder_passes_gymnasiums_checker(path):
    with (
        Recorder(gym.make("CartPole-v1"), path) as env,
        pytest.warns(UserWarning, match="unwrapped"),
    ):
        check_env(env, skip_render_check=True)


def test_other_spaces_are_refused_and_the_store_is_unchanged(stamped):
    with pytest.raises(demoreel.StoreError, match=r"obs_rgb is .*\(9, 9, 3\).*not .*\(8, 12, 3\)"):
        recorder(stamped, shape=(9, 9, 3))
    assert len(record(stamped, [3])) == 4


def test_a_store_keeps_its_action_codec(path):
    codec = demoreel.action_codec("vpt", mu=5)
    for arguments in ({"action_codec": codec}, {}):
        with Recorder(gym.make("demoreel/Wood-v0"), path, **arguments) as env:
            env.reset()
            env.step(Controls(move_z=1, yaw_delta=1.234))
    for episode in demoreel.open(path):
        assert episode.spec.action_codecs == (codec,)
        assert episode["executed_controls"][0, 9] == np.float32(1.234)
        assert episode["executed_actions"].tolist() == [[289, 61]]
    with pytest.raises(demoreel.StoreError, match="discretises with"):
        Recorder(gym.make("demoreel/Wood-v0"), path, action_codec="survival")


def test_the_label_is_the_humans_else_the_experts_else_masked_in_dagger(path):
    with Recorder(SampleEnv(), path, mode="dagger") as env:
        env.reset()
        env.step(Decision("human", policy=0, human=1, expert=2))
        env.step(Decision("agent", policy=0, expert=2))
        env.step(0)
    episode = demoreel.open(path)[0]
    assert {key: episode[key].tolist() for key in episode.keys() if "action" in key} == {  # noqa: SIM118
        "actions": [1, 0, 0],
        "policy_actions": [0, 0, 0],
        "human_actions": [1, -1, -1],
        "expert_actions": [2, 2, -1],
        "executed_actions": [1, 0, 0],
        "label_actions": [1, 2, -1],
        "human_action_present": [True, False, False],
        "expert_action_present": [True, True, False],
    }
    assert episode["label_mask"].tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("env", "arguments", "message"),
    [
        (StampEnv(), {"frames": "losless"}, "Did you mean 'lossless'"),
        (StampEnv(), {"mode": "expert"}, "mode"),
        (StampEnv(), {"action_codec": "vpt"}, "does not take"),
        (SampleEnv(spaces.Sequence(spaces.Discrete(2))), {}, "cannot be stored"),
        ("CartPole-v1", {}, "needs one gymnasium.Env"),
    ],
)
def test_bad_arguments_make_no_store(path, env, arguments, message):
    with pytest.raises(InputError, match=message):
        Recorder(env, path, **arguments)
    assert not path.exists()


def giving(space, observation):
    return gym.wrappers.TransformObservation(SampleEnv(space), lambda _: observation, space)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [(np.float64, np.int64(2**53 + 1)), (np.float32, np.int32(2**24 + 1)), (np.uint8, np.int8(-1))],
)
def test_an_integer_that_its_space_would_round_is_refused(path, dtype, value):
    env = giving(spaces.Box(0, 1, (1,), dtype), np.array([value]))
    with Recorder(env, path) as recording, pytest.raises(InputError, match="cannot keep exactly"):
        recording.reset()


def test_a_part_that_the_space_lacks_is_refused_by_name(path):
    space = spaces.Dict(arm=spaces.Tuple([spaces.Discrete(2)]))
    for given, name in (
        ({"arm": (0,), "leg": 1}, r"has \['leg'\]"),
        ({"arm": (0, 1)}, r"\] has \[1"),
    ):
        with Recorder(giving(space, given), path) as env, pytest.raises(InputError, match=name):
            env.reset()


def test_a_failed_backend_is_an_error_and_its_made_up_step_is_left_out(path):
    class Flaky(StampEnv):
        def step(self, action):
            *result, info = super().step(action)
            if (self._seed, self._step) == (1, 3):
                return result[0], -1.0, True, False, {"backend_error": "the game hung"}
            return *result, info

    episodes = demoreel.collect_episodes(Flaky(), path, policy="random", episodes=3, seed=0)
    assert [(len(e), e.end_reason, e.error) for e in episodes] == [
        (5, "terminated", None),
        (2, "error", "the game hung"),
        (7, "terminated", None),
    ]


class NoWorld(StampEnv):
    def reset(self, **_):
        raise ConnectionError("There is no world yet.")


def test_a_first_reset_that_fails_leaves_the_place_free_for_other_spaces(path):
    with pytest.raises(ConnectionError), Recorder(NoWorld(), path) as env:
        env.reset()
    with pytest.raises(demoreel.RolloutError, match="no world yet"):
        demoreel.collect_episodes(NoWorld(), path, policy="random")
    envs = demoreel.VectorRecorder(gym.vector.SyncVectorEnv([NoWorld] * 2), path)
    with pytest.raises(ConnectionError), envs:
        envs.reset()
    assert not path.exists()
    assert len(record(path, [0], shape=(9, 7, 3))) == 1


def test_a_recorder_that_is_never_reset_leaves_an_empty_store(path):
    recorder(path).close()
    assert len(demoreel.open(path)) == 0


@pytest.mark.parametrize("frames", ["lossless", "jpeg", "video"])
@pytest.mark.processes
def test_no_reset_or_step_waits_for_an_import(path, frames):
    code = """
import sys, demoreel, envs, stores
env = demoreel.Recorder(envs.StampEnv(shape=(32, 32, 3)), sys.argv[1], frames=sys.argv[2])
before = set(sys.modules)
with env:
    stores.play(env, 0)
print(sorted(sys.modules.keys() - before))
"""
    for _ in ("a new store", "one that is there"):
        assert python(code, path, frames).stdout == "[]\n"
    assert demoreel.open(path).spec.frames.lossy_columns or frames == "lossless"


@pytest.mark.parametrize(
    ("facts", "refused"),
    [
        ({"ticks_per_step": 20 / 30}, "ticks_per_step"),
        ({"rules_version": 3}, "rules_version"),
        ({"task": "\ud800"}, "task"),
        ({"bridge": {"game": object()}}, "bridge"),
        ({"ticks_per_step": np.int64(2), "task": np.str_("go")}, None),
    ],
)
def test_a_fact_that_the_log_cannot_hold_is_refused_before_the_first_step(path, facts, refused):
    class Described(StampEnv):
        def facts(self):
            return demoreel.schemas.EnvFacts(**facts)

    with Recorder(Described(), path) as env:
        if refused:
            with pytest.raises(InputError, match=f"{refused} cannot be"):
                env.reset(seed=0)
        else:
            play(env, 0)
    assert (len(demoreel.open(path)), demoreel.check(path).ok) == (not refused, True)
