"""Scripted input in real Chromium. The gamepad is a stand-in for the browser's report of one."""

from queue import Queue

import gymnasium as gym
import numpy as np
import pytest

import demoreel

GAMEPAD = """
window.pad = {
  connected: true,
  axes: [0, 0, 0, 0],
  buttons: Array.from({ length: 16 }, () => ({ pressed: false })),
};
navigator.getGamepads = () => [pad];
"""


class Paced(gym.Wrapper):
    """Holds the game after each step, until the script has seen where the cube is and reacted."""

    def __init__(self, env):
        super().__init__(env)
        self.offsets, self.reacted = Queue(), Queue()

    def step(self, action):
        result = self.env.step(action)
        self.offsets.put(None if result[2] or result[3] else result[0]["object_state"][7:10])
        self.reacted.get(timeout=120)
        return result


class Keyboard:
    PAIRS = ("ws", "ad", "fr")  # The camera faces the robot, so its x comes closer.

    def __init__(self, tab):
        self._keys, self._down = tab.keyboard, set()

    def move(self, offset):
        ways = zip(self.PAIRS, offset, strict=True)
        wanted = {pair[int(metres > 0)] for pair, metres in ways if abs(metres) > 0.006}
        wanted |= {"Shift"} if abs(offset).max() < 0.03 else set()
        for key in self._down ^ wanted:
            (self._keys.down if key in wanted else self._keys.up)(key)
        self._down = wanted

    def grip(self):
        self._keys.press("Space")


class Gamepad:
    def __init__(self, tab):
        self._tab = tab

    def move(self, offset):
        x, y, z = np.clip(np.sign(offset) * 0.2 + offset * 12, -1, 1)
        self._tab.evaluate(f"pad.axes = [{y}, {x}, 0, {-z}]")

    def grip(self):
        self._tab.evaluate("pad.buttons[0].pressed = true")


@pytest.mark.parametrize("device", [Keyboard, Gamepad])
def test_the_cube_is_lifted_from_the_page_and_the_episode_replays(start, tab, path, device):
    sizes = {"observation_width": 128, "observation_height": 128, "max_episode_steps": 150}
    env = demoreel.make_env(
        "demoreel/Robosuite-v0", camera_name="agentview", object_state=True, **sizes
    )
    if device is Gamepad:
        tab.add_init_script(GAMEPAD)
    session, hands, gripped_for = start(paced := Paced(env)), device(tab), 0
    session.sees(task="lift the cube")
    session.play()
    while (offset := paced.offsets.get(timeout=120)) is not None:
        if gripped_for or abs(offset).max() < 0.008:
            hands.move(np.array([0, 0, 0.1 * (gripped_for > 8)]))
            if not gripped_for:
                hands.grip()
            gripped_for += 1
        else:
            hands.move(offset)
        tab.wait_for_timeout(50)
        paced.reacted.put(True)
    paced.reacted.put(True)
    [episode] = session.episodes()
    assert episode.success
    assert set(episode["control_source"]) == {"human"}
    gripper = episode["human_controls"][:, 6]
    assert (gripper[0], gripper[-1], np.count_nonzero(np.diff(gripper))) == (-1, 1, 1)
    assert [result.status for result in demoreel.replay_episodes(path)] == ["exact"]
