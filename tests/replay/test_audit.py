import json
from collections import deque

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import FilterObservation

import demoreel
from demoreel import Controls, InputError
from envs import SampleEnv, StampEnv, stamp_policy
from machine import run
from stores import flip


def wood(**parameters):
    return gym.make("demoreel/Wood-v0", **{"width": 32, "height": 32} | parameters)


def found(path, env, policy="expert", **options):
    demoreel.collect_episodes(env, path, policy=policy, **{"seed": 0} | options)
    return [(finding.kind, finding.start, finding.stop) for finding in demoreel.audit(path)]


def script(*stretches):
    """A policy, from pairs of a count of steps and their controls."""
    steps = iter([controls for count, controls in stretches for _ in range(count)])
    return lambda _: next(steps, Controls(jump=True))


class Faulty(gym.Wrapper):
    """`spoil(env, observation, info)` runs after the steps in `when`."""

    def __init__(self, env, when, spoil):
        super().__init__(env)
        self._when, self._spoil, self._step = when, spoil, -1

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._step += 1
        if self._step in self._when:
            self._spoil(self.unwrapped, observation, info)
        return observation, reward, terminated, truncated, info


@pytest.mark.parametrize(
    ("name", "parameters", "frames"),
    [
        ("Wood", {}, "lossless"),
        ("Wood", {"action_type": "agent"}, "video"),
        ("Survival", {"obtain": "iron_pickaxe", "width": 32, "height": 32}, "lossless"),
        ("Diamond", {"stop_on_success": True}, "jpeg"),
    ],
)
def test_the_experts_play_raises_nothing(path, name, parameters, frames):
    env = gym.make(f"demoreel/{name}-v0", **parameters)
    assert found(path, env, episodes=6 if name == "Wood" else 2, frames=frames) == []


def test_another_envs_play_raises_nothing(path):
    assert found(path, StampEnv(length=50), stamp_policy, episodes=3) == []


def test_a_long_idle_stretch(path):
    policy = script(
        (5, Controls(jump=True)), (150, Controls()), (1, Controls(jump=True)), (149, Controls())
    )
    assert found(path, wood(frame_skip=4, max_episode_steps=310), policy) == [("idle", 5, 155)]


@pytest.mark.parametrize("part", ["yaw", "z"])
def test_motion_with_no_controls(path, part):
    def move(env, *_):
        player = env.backend.world.player
        setattr(player, part, getattr(player, part) + (3 if part == "yaw" else 0.1))

    env = Faulty(wood(max_episode_steps=70, callbacks={"commands": FLOOR}), range(9, 49), move)
    assert found(path, env, lambda _: Controls()) == [("unexplained_motion", 10, 50)]


FLOOR = ["fill ~-1 90 ~-1 ~1 90 ~9 stone", "tp ~ 91 ~"]


def test_motion_with_no_controls_where_there_is_only_a_picture(path):
    def turn(env, *_):
        env.backend.world.player.yaw += 25

    env = Faulty(gym.make("demoreel/Diamond-v0", max_episode_steps=70), range(9, 49), turn)
    assert found(path, env, lambda _: 0) == [("unexplained_motion", 10, 50)]


@pytest.mark.parametrize("frames", ["lossless", "video"])
def test_frozen_frames(path, frames):
    held = []

    def freeze(env, observation, info):
        held.append(observation["rgb"])
        observation["rgb"] = held[0]

    env = Faulty(wood(max_episode_steps=50), range(7, 28), freeze)
    ((kind, *steps),) = found(path, env, lambda _: Controls(yaw_delta=5), frames=frames)
    assert (kind, steps) == ("frozen_frames", pytest.approx([8, 28], abs=int(frames == "video")))


def test_frozen_frames_in_another_env(path):
    picture = StampEnv().reset(seed=5)[0]["rgb"]
    env = Faulty(
        StampEnv(length=40), range(9, 30), lambda _, seen, __: np.copyto(seen["rgb"], picture)
    )
    assert found(path, env, stamp_policy) == [("frozen_frames", 10, 30)]


def test_blank_frames(path):
    env = Faulty(wood(), range(3, 30), lambda _, observation, __: observation["rgb"].fill(9))
    assert found(path, env) == [("blank_frames", 4, 31)]


def test_a_stuck_key(path):
    policy = script((3, Controls(jump=True)), (300, Controls(sneak=True)))
    assert found(path, wood(frame_skip=4, max_episode_steps=305), policy) == [
        ("stuck_keys", 3, 303)
    ]


class Late(gym.Wrapper):
    """Its observations come some steps late, as from a slow capture."""

    def reset(self, **options):
        observation, info = self.env.reset(**options)
        self._waiting = deque([observation] * 2)
        return observation, info

    def step(self, action):
        observation, *rest = self.env.step(action)
        self._waiting.append(observation)
        return self._waiting.popleft(), *rest


@pytest.mark.parametrize(
    ("name", "parameters"), [("Survival", {"width": 8, "height": 8}), ("Diamond", {})]
)
def test_labels_that_lead_the_motion(path, name, parameters):
    env = Late(gym.make(f"demoreel/{name}-v0", max_episode_steps=300, **parameters))
    demoreel.collect_episodes(env, path, policy="expert", seed=0)
    (finding,) = (finding for finding in demoreel.audit(path) if finding.kind == "misaligned")
    assert "2 steps before" in finding.detail


@pytest.mark.parametrize("is_its_own", [True, False])
def test_a_video_of_other_play(path, is_its_own):
    def turning(seed):
        turns = np.random.default_rng(seed).choice([0, 0, 0, -8, 3, 8], 150)
        return script(*((4, Controls(yaw_delta=turn)) for turn in turns))

    def film_another(env, observation, info):
        observation["rgb"] = other.step(its_policy(None))[0]["rgb"]

    other, its_policy = wood(), turning(0 if is_its_own else 1)
    other.reset(seed=0)
    env = Faulty(wood(max_episode_steps=600), range(600), film_another)
    kinds = [kind for kind, *_ in found(path, FilterObservation(env, ["rgb"]), turning(0))]
    assert ("misaligned" in kinds) != is_its_own


def test_labels_that_lag_the_motion(path):
    def report_late(env, *_):
        executed.append(env.executed_controls)
        env.executed_controls = executed[-2]

    executed, env = [Controls()], Faulty(wood(max_episode_steps=200), range(200), report_late)
    turns = np.random.default_rng(0).uniform(-9, 9, 200)
    policy = script(*((1, Controls(yaw_delta=turn)) for turn in turns))
    demoreel.collect_episodes(env, path, policy=policy, seed=0)
    assert any("1 step after" in finding.detail for finding in demoreel.audit(path))


def test_a_gap_in_the_ticks_unless_a_command_made_it(path):
    def stall(env, *_):
        (env.backend if env.backend.world.game.tick < 20 else env).run_command("tick step 7")

    env = Faulty(wood(max_episode_steps=50), (4, 30), stall)
    assert found(path, env, lambda _: Controls(jump=True)) == [("tick_gaps", 5, 6)]


def test_steps_after_a_death(path):
    class Deaf(gym.Wrapper):
        def step(self, action):
            observation, reward, _, truncated, info = self.env.step(action)
            return observation, reward, False, truncated, info

    env = Deaf(Faulty(wood(max_episode_steps=12), [4], lambda env, *_: env.run_command("kill")))
    assert found(path, env, lambda _: Controls(jump=True)) == [("after_the_end", 6, 12)]


def test_nan(path):
    env = Faulty(StampEnv(length=9), (2, 5), lambda _, seen, __: seen["state"].fill(np.nan))
    assert found(path, env, "random") == [("nan", 3, 7)]


@pytest.mark.parametrize(("codec", "start"), [("survival", 4), ("vpt", 2)])
def test_turns_that_the_codec_clips(path, codec, start):
    policy = script(*((2, Controls(yaw_delta=turn)) for turn in (10, -20, 40)))
    assert found(path, wood(max_episode_steps=9), policy, action_codec=codec) == [
        ("clipped_turns", start, 6)
    ]


def test_actions_that_the_codec_clips(path):
    space = gym.spaces.Box(-np.inf, np.inf, (1,))
    codec, actions = demoreel.action_codec("uniform", space=space), iter([[1], [170], [-3]])
    env = SampleEnv(gym.spaces.Box(0, 1, (2,)), space)
    assert found(path, env, lambda _: next(actions), action_codec=codec) == [
        ("clipped_actions", 1, 2)
    ]


def test_duplicates_and_seeds_on_both_sides(path, tmp_path):
    def collect(store, seed, policy):
        return demoreel.collect_episodes(StampEnv(), store, policy=policy, seed=seed)[0].id

    first, _, again = (collect(path, seed, stamp_policy) for seed in (1, 2, 1))
    leaked, _ = (collect(tmp_path / "held", seed, "random") for seed in (2, 3))
    duplicate, shared = demoreel.audit(path, validation=tmp_path / "held")
    assert (duplicate.episode_id, duplicate.kind, first in duplicate.detail) == (
        again,
        "duplicate",
        True,
    )
    assert (shared.episode_id, shared.kind) == (leaked, "shared_seed")
    (shared,) = demoreel.audit(path, validation=demoreel.open(path)[1:], skip="duplicate")
    assert (shared.episode_id, first in shared.detail) == (again, True)


def test_damage_is_a_finding_and_the_rest_is_still_audited(stamped):
    store = demoreel.open(stamped)
    flip(stamped / "shards" / store[0].id / "steps.parquet", 100)
    assert [(f.episode_id, f.kind) for f in demoreel.audit(stamped)] == [(store[0].id, "damaged")]
    with pytest.raises(InputError, match=r"'idel'.*idle"):
        demoreel.audit(stamped, skip=["idel"])


def test_the_command_exits_with_1_on_a_finding(stamped):
    assert "nothing found" in run("audit", stamped).stdout
    demoreel.collect_episodes(StampEnv(), stamped, policy=stamp_policy, seed=0)
    assert "0-4    duplicate" in run("audit", stamped, "--validation", 0, status=1).stdout
    assert json.loads(run("audit", stamped, "--validation=0", "--skip=duplicate", "--json").stdout)[
        "ok"
    ]
