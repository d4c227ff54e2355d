"""The Minecraft Diamond adapter, on a look-alike. tests/simulators/minerl has the real class."""

import numpy as np
import pytest
from gymnasium import spaces

import demoreel
from demoreel import Controls, InputError
from demoreel.sim.adapters.simulusion import MineRLDiamondEnv
from demoreel.sim.minecraft.codecs.diamond import ACTIONS


class Engine:
    def step(self, action):
        pass


class LookAlike:
    """It jumps at every step, gets a diamond by action 24, and fails at action 23."""

    task, action_names = "diamond", tuple(ACTIONS)
    observation_space = spaces.Dict(image=spaces.Box(0, 255, (3, 16, 16), np.uint8))
    action_space = spaces.Box(-1, 1, (25,))
    action_space.one_hot = True

    def __init__(self):
        self._env = Engine()

    def reset(self, seed=None):
        return {"image": np.zeros((3, 16, 16), np.uint8)}

    def step(self, action):
        index = action.argmax()
        self._env.step({"jump": 1, "right": int(index == 9), "craft": "none"})
        info = {"achievements": {"diamond": index == 24}, "terminated": index == 24}
        info |= {"truncated": True, "backend_error": "Timed out."} if index == 23 else {}
        return {"image": np.full((3, 16, 16), index, np.uint8)}, 0.0, index >= 23, info


def test_crafts_are_kept_controls_are_rounded_and_a_failure_is_no_death(path):
    moves = iter([12, Controls(move_x=0.6), 23, 2 * np.eye(25)[13] - 1, 24])
    env = MineRLDiamondEnv(LookAlike())
    failed, won = demoreel.collect_episodes(env, path, policy=lambda _: next(moves), episodes=2)
    assert (failed["label_actions"].tolist(), failed.end_reason) == ([12, 9], "error")
    assert (won["label_actions"].tolist(), won.success) == ([13, 24], True)
    assert Controls.from_array(failed["executed_controls"][1]) == Controls(move_x=1, jump=True)
    assert all(replay.exact for replay in demoreel.replay_episodes(path, env=env))


def test_other_actions_are_refused():
    game = LookAlike()
    game.action_names = game.action_names[::-1]
    with pytest.raises(InputError, match="other actions than DreamerV3's"):
        MineRLDiamondEnv(game)
