import numpy as np
import pytest

import demoreel


def make(**arguments):
    return demoreel.make_env("demoreel/Robosuite-v0", camera_name=None, **arguments)


def finishes(env, expert):
    return any(env.step(expert(None))[4]["is_success"] for _ in range(250))


@pytest.mark.parametrize("robots", ["PandaOmron", "Panda", "IIWA"])
def test_it_lifts_and_stacks(robots):
    with make(task="Lift,Stack", robots=robots) as env:
        assert demoreel.evaluate(env, "expert", episodes=2, seed=0, max_steps=200).success_rate == 1


# These seeds lock the elbow straight, wind the wrist to its limit, and drive the base away.
@pytest.mark.parametrize(("task", "seed"), [("Lift", 0), ("Lift", 6), ("Lift", 10), ("Stack", 1)])
def test_it_takes_over_after_flailing(task, seed):
    with make(task=task) as env:
        env.reset(seed=seed)
        expert, random = env.unwrapped.make_expert(), np.random.default_rng(seed)
        for _ in range(random.integers(25)):
            env.step(expert(None))
        for action in random.uniform(-1, 1, (3, 12)).repeat(8, axis=0):
            env.step(action)
        assert finishes(env, env.unwrapped.make_expert())


def test_it_picks_up_a_cube_that_was_dropped():
    with make(task="Stack") as env:
        env.reset(seed=0)
        expert, subgoals = env.unwrapped.make_expert(), []
        while subgoals.count("carry") < 8:
            env.step(expert(None))
            subgoals.append(expert.subgoal)
        for _ in range(12):
            env.step(-np.eye(12)[6])
        expert(None)
        assert expert.subgoal == "reach"
        assert finishes(env, expert)


def test_it_labels_a_learners_steps_without_changing_them(path):
    def drifts(observation):
        return np.eye(12)[1] * 0.2

    with make() as env:
        options = {"mode": "dagger", "policy": drifts, "expert": "expert", "beta": 0.7}
        [episode] = demoreel.collect_episodes(env, path, seed=0, max_steps=250, **options)
    assert episode.success
    assert set(episode["control_source"]) == {"agent", "expert"}
    assert episode["label_mask"].all()
    assert [result.status for result in demoreel.replay_episodes(path)] == ["exact"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"task": "Lift,Door"}, "plays Lift and Stack, not Door"), ({"robots": "UR5e"}, "IIWA")],
)
def test_it_says_what_it_cannot_play(path, arguments, message):
    with make(**arguments) as env, pytest.raises(demoreel.InputError, match=message):
        demoreel.collect_episodes(env, path, policy="expert")
