"""The real ViZDoom, played on the page by a script's keys and mouse."""

import pytest

import demoreel
from demoreel.sim.adapters.doom import SCHEME


def test_keys_and_mouse_play_it_and_the_episode_loads_and_replays(start, path):
    with demoreel.make_env("demoreel/ViZDoom-v0", scenario="my_way_home") as env:
        session = start(env)
        session.mouse.click(300, 200)
        session.is_in("playing")
        session.keys.down("w")
        session.mouse.move(340, 200)
        session.mouse.down()
        session.keys.press("2")
        session.wait_steps()
        episode = session.finish()
    controls = dict(zip(SCHEME.names, episode["label_controls"].T, strict=True))
    assert (controls["move_z"][-1], controls["attack"][-1], controls["weapon"].sum()) == (1, 1, 2)
    assert controls["yaw_delta"].sum() == pytest.approx(40 * 0.15)
    assert demoreel.WindowDataset(path, window=4)[0]["obs_rgb"].shape == (4, 240, 320, 3)
    assert demoreel.replay_episodes(path)[0].exact
