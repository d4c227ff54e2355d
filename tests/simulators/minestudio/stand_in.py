"""Stand-ins for MineStudio's engine and window. Importing this puts them in place.

All else is MineStudio's own: the sim, its callbacks, its spaces and its checks of an action.
"""

import os
from collections import deque
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from minestudio.simulator import entry
from minestudio.simulator.callbacks import play
from minestudio.simulator.minerl.env._singleagent import _SingleAgentEnv
from minestudio.simulator.minerl.herobraine.env_specs.human_survival_specs import HumanSurvival

ENGINE = Path(os.environ["MINESTUDIO_DIR"], "engine/build/libs/mcprec-6.13.jar")


class Engine(_SingleAgentEnv):
    """A player on a plain, whose picture shows the tick, the seed, and the attacks so far.

    At each tick that `fate` names, it has a "death", a "timeout", an "error" or an exception.
    """

    def __init__(self, task):
        super().__init__(task)
        self.fate, self.seeds = {}, []

    def reset(self):
        self.seeds.append(self._seed)
        self.world, self._seed, self.done = self._seed or 0, None, False
        self.tick = self.attacks = self.e_down = 0
        self.in_screen, self.place = False, dict.fromkeys(("x", "y", "z", "pitch", "yaw"), 0.0)
        return self.observe()

    def step(self, single_agent_action):
        action = single_agent_action
        assert not self.done
        self._process_action(self.task.agent_names[0], action)
        self.tick += 1
        fate = self.fate.pop(self.tick, None)
        if isinstance(fate, BaseException):
            raise fate
        self.done = fate is not None
        if fate == "timeout":
            try:
                raise TimeoutError("timed out")
            except OSError:  # As the real engine does. In 1.1.6 this sampling raises.
                return self.observation_space.sample(), 0, True, {"error": "Connection timed out!"}
        if fate == "error":
            return self.observe(), 0, True, {"error": "Connection timed out!"}
        if not self.in_screen:
            self.place["z"] += int(action.get("forward", 0))
            self.place["yaw"] += float(action["camera"][1])
        self.attacks += int(action.get("attack", 0))
        self.in_screen ^= bool(action.get("inventory")) and not self.e_down
        self.e_down = bool(action.get("inventory"))
        return self.observe(), 0.0, self.done, {"health": 0.0 if self.done else 20.0}

    def observe(self):
        width, height = self.task.resolution
        colour = [self.tick % 256, self.world % 256, self.attacks % 256]
        pov = np.full((height, width, 3), colour, np.uint8)
        return {"pov": pov, "player_pos": dict(self.place), "is_gui_open": self.in_screen}

    def close(self):
        pass


class Window:
    """`hands` has a scripted person's actions, and `keys` the keys that they let go, in turn."""

    command, chat_message, mode, modifiers = "", None, "normal", 0

    def __init__(self, extra_draw_call=None):
        self.hands, self.keys = deque(), deque()
        self.window = SimpleNamespace(dispatch_events=ignore, switch_to=ignore, flip=ignore)
        self.reset_gui = self.close_gui = self._update_image = self._show_message = ignore

    def _get_human_action(self):
        return {"camera": [0, 0]} | self.hands.popleft()

    def _capture_all_keys(self):
        keys = self.keys.popleft() if self.keys else ()
        if isinstance(keys, BaseException):
            raise keys
        return set(keys)


def ignore(*_, **__):
    pass


def never_download():
    raise AssertionError("MineStudio was about to download its engine")


ENGINE.parent.mkdir(parents=True, exist_ok=True)
ENGINE.touch()
entry.download_engine = never_download
HumanSurvival.make = lambda task: Engine(task)
play.MinecraftGUI = Window
play.GUIConstants = lambda: SimpleNamespace(MINERL_FRAME_TIME=0)
