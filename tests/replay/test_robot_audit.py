"""Faults are planted in a made-up arm's data, and in that of real robots."""

import numpy as np
import pytest

import demoreel
from films import scene
from machine import public_data
from recordings import imported, mp4

STEPS = 300


def arm():
    """Four joints that follow their targets a little late, and one that is at rest."""
    random, steps = np.random.default_rng(0), np.arange(STEPS)[:, None]
    targets = np.sin(steps / [11, 17, 23, 29, 1]) * [1, 1, 1, 1, 0]
    return np.roll(targets, 2, 0)[2:] + random.normal(0, 1e-3, (STEPS - 2, 5)) * (
        targets[2:] != 0
    ), targets[2:]


@pytest.fixture(params=["made up", "lerobot-v30-g1", "lerobot-v20-groot"])
def robot(request, tmp_path):
    if request.param == "made up":
        return arm()
    (episode,) = imported(public_data(request.param), tmp_path / "real", video=False, first=1)
    return episode["obs_state"].copy(), episode["label_controls"].copy()


def findings(path, joints, actions, **more):
    with demoreel.Writer(path, fps=20) as writer:
        writer.add({"joints": joints}, actions, **more)
    return [(f.kind, f.start, f.detail) for f in demoreel.audit(path)]


def widest(joints, actions):
    return int(np.minimum(np.ptp(joints, axis=0), np.ptp(actions, axis=0)).argmax())


def test_good_data_raises_nothing(path, robot):
    assert findings(path, *robot, timestamps=np.arange(len(robot[0])) / 20) == []


def test_a_joint_that_never_moves(path, robot):
    robot[0][:, (joint := widest(*robot))] = 0.25
    ((kind, _, detail),) = findings(path, *robot)
    assert (kind, detail.split()[0]) == ("stuck_joints", f"obs_joints[{joint}]")


@pytest.mark.parametrize("steps", [slice(90, 91), slice(90, None)])
def test_a_joint_that_jumps(path, robot, steps):
    robot[0][steps, 1] += 2
    assert [found[:2] for found in findings(path, *robot)] == [("joint_jumps", 89)]


def test_an_angle_that_wraps_and_a_jump_that_was_asked_for_are_no_faults(path):
    joints, targets = arm()
    joints[:, 0] %= 2 * np.pi
    targets[100:, 1] += 3
    joints[102:, 1] += 3
    assert findings(path, joints, targets) == []


def test_actions_that_come_after_the_motion(path, robot):
    ((kind, _, detail),) = findings(path, robot[0][14:], robot[1][:-14])
    assert (kind, "steps after obs_joints follows" in detail) == ("misaligned", True)


def test_actions_that_come_over_a_second_early(path):
    joints, targets = arm()
    assert "26 steps before" in findings(path, joints[:-25], targets[25:])[0][2]


def test_actions_that_only_repeat_the_state(path, robot):
    ((_, _, detail),) = findings(path, robot[0], robot[0])
    assert "repeat obs_joints of the same step" in detail


@pytest.mark.parametrize("late", [0, 1])
def test_moves_that_are_recorded_a_step_late(path, late):
    moves = np.random.default_rng(0).normal(size=(STEPS, 3))
    places = np.cumsum(moves, 0) - moves
    found = findings(path, places, np.roll(moves, late, 0))
    assert ["1 step after" in detail for *_, detail in found] == [True] * late


@pytest.mark.parametrize(
    ("change", "start", "words"),
    [
        (lambda times: times + 0.1 * (times > 2), 40, "Up to 150 ms pass"),
        (lambda times: times - 0.05 * (times > 2), 40, "stands still"),
        (lambda times: times + 0.02 * (np.arange(len(times)) % 4 == 1), 0, "uneven"),
        (lambda times: times * 2, 0, "10 steps a second, not 20"),
    ],
)
def test_bad_timestamps(path, change, start, words):
    ((kind, first, detail),) = findings(path, *arm(), timestamps=change(np.arange(STEPS - 2) / 20))
    assert (kind, first, words in detail) == ("timestamps", start, True)


@pytest.mark.parametrize("freezes", [False, True])
def test_a_fixed_camera_is_frozen_only_if_even_a_small_thing_stops(tmp_path, path, freezes):
    frames = np.stack([scene(0, 240, 320)] * 60)
    for step, frame in enumerate(frames):
        at = 20 if freezes and 20 <= step < 45 else step
        frame[100:112, 40 + at : 52 + at] = 0
    (tmp_path / "a.mp4").write_bytes(mp4(frames))
    frames = imported(tmp_path / "a.mp4", tmp_path / "film")[0]["obs_rgb"]
    joints, targets = arm()
    with demoreel.Writer(path, frames="video") as writer:
        writer.add({"rgb": frames, "joints": joints[:60]}, targets[:60])
    found = [(f.kind, f.start, f.stop) for f in demoreel.audit(path)]
    assert found == [("frozen_frames", 20, 44)] * freezes


@pytest.mark.slow
def test_a_real_fixed_camera_is_not_frozen(path):
    assert demoreel.audit(imported(public_data("lerobot-v20-groot"), path)) == []
