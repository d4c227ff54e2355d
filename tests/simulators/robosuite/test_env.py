import gc

import numpy as np
import pytest

import demoreel
from demoreel.sim import reorder_actions
from demoreel.sim.adapters.robots.suite import robosuite  # With its graphics chosen.

SMALL = {"observation_width": 48, "observation_height": 32}


def make(**arguments):
    return demoreel.make_env("demoreel/Robosuite-v0", **{"camera_name": None} | arguments)


def raw(cameras=("agentview",), **arguments):
    sizes = {"camera_names": list(cameras), "camera_widths": 48, "camera_heights": 32}
    return robosuite.make("Lift", robots="PandaOmron", **sizes, **arguments)


def test_it_gives_what_robosuite_gives_but_upright():
    cameras = ["robot0_eye_in_hand", "frontview"]
    action = np.random.default_rng(0).uniform(-1, 1, 12).astype(np.float32)
    theirs = raw(cameras, seed=5, hard_reset=False)
    theirs.reset()
    sensed = theirs.step(reorder_actions(action, "arm_first", "robosuite").astype(float))[0]
    theirs.close()
    with make(camera_name=cameras, object_state=True, **SMALL) as env:
        env.reset(seed=5)
        seen = env.step(action)[0]
    assert seen in env.observation_space
    for key, name in zip(("camera0", "camera1"), cameras, strict=True):
        np.testing.assert_array_equal(seen["pixels"][key], sensed[f"{name}_image"][::-1])
    keys = ["base_pos", "base_quat", "base_to_eef_pos", "base_to_eef_quat", "gripper_qpos"]
    expected = np.concatenate([sensed[f"robot0_{key}"] for key in keys], dtype=np.float32)
    np.testing.assert_array_equal(seen["agent_pos"], expected, strict=True)
    np.testing.assert_array_equal(seen["object_state"], np.float32(sensed["object-state"]))


def test_a_lifted_cube_moves_up_the_picture():
    def row_of_red():
        simulator = env.unwrapped.simulator
        seen = env.unwrapped._observe(simulator._get_observations(force_update=True))
        red, green, _ = np.moveaxis(seen["pixels"]["camera0"].astype(int), -1, 0)
        return np.nonzero(red > 2 * green + 20)[0].mean()

    with make(camera_name="agentview", observation_width=96, observation_height=96) as env:
        env.reset(seed=0)
        before, sim = row_of_red(), env.unwrapped.simulator.sim
        sim.data.qpos[-5] += 0.1
        sim.forward()
        assert row_of_red() < before - 5


@pytest.mark.parametrize(
    ("name", "watched"),
    [
        ("eef_x", 7),
        ("eef_y", 8),
        ("eef_z", 9),
        ("base_x", 0),
        ("base_y", 1),
        ("base_yaw", 5),
        ("torso", 2),
    ],
)
def test_each_value_moves_what_it_is_named_for(name, watched):
    with make(action_order="base_first") as env:
        before = env.reset(seed=0)[0]["agent_pos"]
        for _ in range(8):  # Backwards, since the table is ahead.
            after = env.step(-np.eye(12)[env.unwrapped.action_names.index(name)])[0]["agent_pos"]
    moved = (after - before)[[0, 1, 2, 7, 8, 9] if name != "base_yaw" else [3, 4, 5]]
    assert (after - before)[watched] == moved.min() < -0.02


@pytest.mark.parametrize("task", sorted(robosuite.ALL_ENVIRONMENTS))
def test_every_task_records_and_replays(path, task):
    robots = "Panda,Sawyer" if task.startswith("TwoArm") else "PandaOmron"
    with make(task=task, robots=robots, object_state=True) as env:
        [episode] = demoreel.collect_episodes(env, path, policy="random", seed=1, max_steps=3)
    assert episode.task not in (None, task)
    assert [result.status for result in demoreel.replay_episodes(path)] == ["exact"]


@pytest.mark.parametrize(
    ("robots", "size", "some"),
    [
        ("Panda", 7, {"eef_yaw", "gripper"}),
        ("Baxter", 14, {"eef_x", "left_eef_x", "left_gripper"}),
        ("Tiago", 20, {"left_gripper", "torso", "head_1", "base_yaw"}),
        ("GR1", 24, {"right_0", "left_gripper_5"}),
    ],
)
def test_other_robots_have_a_name_for_each_value(path, robots, size, some):
    with make(robots=robots) as env:
        [episode] = demoreel.collect_episodes(env, path, policy="random", seed=0, max_steps=2)
    assert len(set(episode.spec.action_names)) == size
    assert some <= set(episode.spec.action_names)
    assert [result.status for result in demoreel.replay_episodes(path)] == ["exact"]


def test_two_envs_in_a_process_keep_their_own_pictures():
    def pictures(env, between=lambda: None):
        env.reset(seed=0)
        between()
        return env.step(np.zeros(12))[0]["pixels"]["camera0"]

    def come_and_go():
        with make(task="Door", camera_name="agentview", **SMALL) as other:
            other.reset()
        gc.collect()

    with make(camera_name="agentview", **SMALL) as env:
        np.testing.assert_array_equal(pictures(env, come_and_go), pictures(env))


def test_a_users_own_robosuite_env_records_in_its_own_order(path):
    theirs = raw(horizon=2)
    episodes = [
        demoreel.collect_episodes(theirs, path, policy="expert", seed=seed)[0] for seed in (3, 4, 3)
    ]
    assert episodes[0].spec.action_names[6:8] == ("torso", "base_x")
    assert {(len(e), e.end_reason, e.task) for e in episodes} == {(2, "truncated", "lift the cube")}
    first, other, again = (episode["obs_pixels_camera0"] for episode in episodes)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    theirs.close()
    results = demoreel.replay_episodes(path, env=raw(horizon=2))
    assert [result.status for result in results] == ["exact"] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "Lift,Stak"}, "no robosuite task 'Stak'. Did you mean 'Stack'"),
        ({"task": ","}, "at least one robosuite task"),
        ({"robots": "PandaOmrom"}, "Did you mean 'PandaOmron'"),
        ({"camera_name": "agentveiw"}, "Did you mean 'agentview'"),
        ({"task": "Lift,PickPlaceCan", "camera_name": "sideview"}, "no camera in PickPlaceCan"),
        ({"task": "Lift,Wipe"}, "Wipe has other actions or observations than Lift"),
        ({"task": "Lift,Stack", "object_state": True}, "leave object_state out"),
        ({"observation_width": 10**6}, "from 1 to 4,096"),
        ({"action_order": "base"}, "Choose from: arm_first, base_first, robosuite"),
        ({"has_renderer": True}, "has_renderer cannot be given"),
        ({"shiny": True}, "unexpected keyword argument 'shiny'"),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, message):
    with pytest.raises(demoreel.InputError, match=message):
        make(**arguments)
