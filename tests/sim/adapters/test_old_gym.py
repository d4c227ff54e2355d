"""Envs that keep the old API without Gym. tests/simulators/minerl has the real Gym."""

from collections import namedtuple

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import demoreel
from demoreel import InputError

Box = namedtuple("Box", "low high shape dtype")
Discrete = namedtuple("Discrete", "n")
Enum = namedtuple("Enum", "values")
Dict = namedtuple("Dict", "spaces")
Tuple = namedtuple("Tuple", "spaces")


class Counter:
    """Its episodes end at the third step, with `last_info`."""

    observation_space = Box(0, 1000, (1,), np.float32)
    action_space = Discrete(2)

    def __init__(self, **last_info):
        self.last_info, self.start, self.actions = last_info, 0, []

    def seed(self, seed):
        self.start = seed

    def reset(self):
        self.steps = 0
        return self.observe()

    def step(self, action):
        self.steps += 1
        self.actions.append(action)
        done = self.steps == 3
        return self.observe(), 1.0, done, self.last_info if done else {}

    def observe(self):
        return np.array([self.start + self.steps], np.float32)


def collected(env, path, **options):
    return demoreel.collect_episodes(env, path, **{"policy": "random", "seed": 7} | options)


@pytest.mark.parametrize(
    ("info", "end_reason"),
    [
        ({}, "terminated"),
        ({"TimeLimit.truncated": True}, "truncated"),
        ({"TimeLimit.truncated": False}, "terminated"),
        ({"discount": 1.0}, "truncated"),
        ({"discount": 0.0}, "terminated"),
        ({"terminated": False, "truncated": True, "discount": 0.0}, "truncated"),
        ({"terminated": True, "discount": 1.0}, "terminated"),
        ({"error": 0.25}, "terminated"),
    ],
)
def test_done_is_read_by_the_convention_that_the_info_keeps(info, end_reason, path):
    (episode,) = collected(Counter(**info), path)
    assert (episode.end_reason, episode["obs"].ravel().tolist()) == (end_reason, [7, 8, 9, 10])
    assert demoreel.replay_episodes(path, env=Counter(**info))[0].exact


@pytest.mark.parametrize("key", ["error", "backend_error"])
def test_a_failed_backend_is_an_error_and_collecting_goes_on(key, path):
    episodes = collected(Counter(**{key: "Connection timed out!"}), path, episodes=2)
    assert [(len(e), e.end_reason, e.error) for e in episodes] == [
        (2, "error", "Connection timed out!")
    ] * 2
    assert not episodes[0]["terminated"].any()


def test_the_last_gyms_five_values_and_seeded_reset_work_too(path):
    class Later(Counter):
        def reset(self, *, seed=None, options=None):
            self.start = seed + (options or {}).get("more", 0)
            return super().reset(), {"began": True}

        def step(self, action):
            observation, reward, done, info = super().step(action)
            return observation, reward, False, done, info

    with demoreel.Recorder(Later(), path) as env:
        assert env.reset(seed=1, options={"more": 10}) == ([11], {"began": True})
        assert [env.step(0)[2:4] for _ in range(3)][-1] == (False, True)
    with pytest.raises(InputError, match="takes no options"):
        demoreel.Recorder(Counter(), path).reset(options={"more": 10})


def test_an_observation_that_is_a_pair_is_not_taken_for_one_with_an_info(path):
    class Paired(Counter):
        observation_space = Tuple([Discrete(9), Dict({"count": Discrete(99)})])

        def observe(self):
            return self.steps, {"count": self.start}

    (episode,) = collected(Paired(), path)
    assert (episode["obs_0"].tolist(), episode["obs_1_count"].tolist()) == ([0, 1, 2, 3], [7] * 4)


def test_named_choices_are_stored_as_numbers_and_reach_the_env_as_names(path):
    class Crafting(Counter):
        observation_space = Dict({"held": Enum(np.array(["air", "log"]))})
        action_space = Dict({"craft": Enum(np.array(["none", "planks"])), "jump": Discrete(2)})

        def observe(self):
            return {"held": np.array("log" if self.steps else "air")}

    with demoreel.Recorder(game := Crafting(), path) as env:
        env.reset()
        with pytest.raises(InputError, match="Did you mean 'planks'"):
            env.step({"craft": "plank", "jump": 0})
        for craft in ("planks", 0, 1):
            env.step({"craft": craft, "jump": 0})
    episode = demoreel.open(path)[0]
    assert [action["craft"] for action in game.actions] == ["planks", "none", "planks"]
    assert episode["label_actions_craft"].tolist() == [1, 0, 1]
    assert episode["obs_held"].tolist() == ["air", "log", "log", "log"]


def test_one_hot_actions_are_stored_as_numbers_and_reach_the_env_as_vectors(path):
    game = Counter()
    game.action_space, game.action_names = spaces.Box(-1, 1, (3,)), ["wait", "dig", "run"]
    game.action_space.one_hot = True
    with demoreel.Recorder(game, path) as env:
        env.reset()
        with pytest.raises(InputError, match="one value above 0"):
            env.step([1, 1, -1])
        for action in ([-1, -1, 1], [0, 1, 0], 0):
            env.step(action)
    assert np.array(game.actions).tolist() == [[-1, -1, 1], [-1, 1, -1], [1, -1, -1]]
    assert demoreel.open(path)[0]["label_actions"].tolist() == [2, 1, 0]
    assert demoreel.open(path).spec.action_names == ("wait", "dig", "run")


@pytest.mark.parametrize("frames", ["lossless", "jpeg", "video"])
def test_channels_first_images_are_pictures_to_the_codecs_and_the_baseline(frames, path):
    class Seeing(Counter):
        observation_space = Dict({"image": Box(0, 255, (3, 32, 48), np.uint8)})

        def observe(self):
            colour = np.array([200, 40 * self.steps, 20], np.uint8)
            return {"image": np.tile(colour[:, None, None], (1, 32, 48))}

    (episode,) = collected(Seeing(), path, frames=frames)
    assert episode.lossy_columns == (() if frames == "lossless" else ("obs_image",))
    colours = episode["obs_image"].mean(axis=(2, 3))
    np.testing.assert_allclose(colours, [[200, 40 * step, 20] for step in range(4)], atol=4)
    policy = demoreel.train_baseline(path, updates=1)
    assert any(weights.ndim == 4 for weights in policy.network.parameters())
    assert len(collected(Seeing(), path, policy=policy)[0]) == 3


def test_what_is_no_single_env_is_refused(path):
    odd = Counter()
    odd.action_space = object()
    with pytest.raises(InputError, match="no counterpart"):
        demoreel.Recorder(odd, path)
    for thing in ("CartPole-v1", Counter, gym.make_vec("CartPole-v1", 2)):
        with pytest.raises(InputError):
            demoreel.Recorder(thing, path)
    assert not path.exists()
