import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel.sim import callbacks as cb


class Meddler(cb.Callback):
    """Changes the world at every hook, by a generator that replay cannot know."""

    def __init__(self, seed):
        self._rng = np.random.default_rng(seed)

    def _meddle(self, sim):
        commands = ["give @s birch_log 3", "clear @s", "summon zombie ~1 ~1 ~", "tick step 3"]
        for command in self._rng.choice(commands, self._rng.integers(3)):
            sim.run_command(str(command))

    def after_reset(self, sim, obs, info):
        self._meddle(sim)
        return obs, info

    def before_step(self, sim, action):
        self._meddle(sim)
        return action

    def after_step(self, sim, *step):
        self._meddle(sim)
        return step


def random_callbacks():
    some = [
        cb.InitInventoryCallback([{"type": "stone_axe"}], "normal"),
        cb.SummonMobsCallback([{"name": "cow", "number": 3}]),
        cb.FastResetCallback(["forest", "desert"], 60),
        cb.HardResetCallback([{"seed": 5, "position": [90, 90, 90]}]),
        cb.MaskActionsCallback(inventory=0),
        cb.RewardsCallback([{"event": "inventory_increased", "objects": ["log"]}]),
        cb.TaskCallback([{"text": "One."}, {"text": "Two."}]),
        cb.JudgeResetCallback(9),
        cb.PrevActionCallback(),
        cb.VoxelsCallback([-1, 1] * 3),
    ]
    return [Meddler(0), cb.Compose(some, options=5), Meddler(1)]


@pytest.mark.parametrize("name", ["Survival", "Diamond"])
def test_episodes_made_with_random_callbacks_replay_without_them(path, name):
    settings = {"callbacks": random_callbacks(), "max_episode_steps": 15, "num_empty_frames": 2}
    env = gym.make(f"demoreel/{name}-v0", **settings)
    episodes = demoreel.collect_episodes(env, path, policy="random", episodes=12, seed=0)
    assert any("state" in episode.start for episode in episodes)
    results = list(demoreel.replay_episodes(path))
    assert [(r.status, r.field) for r in results] == [("exact", None)] * 12
    assert not any("rgb" in (r.detail or "") or "image" in (r.detail or "") for r in results)


def test_a_change_behind_the_envs_back_does_not_replay(path):
    class Cheat(cb.Callback):
        def before_step(self, sim, action):
            sim.backend.run_command("give @s diamond")
            return action

    env = gym.make("demoreel/Survival-v0", callbacks=[Cheat()], max_episode_steps=3)
    demoreel.collect_episodes(env, path, policy="random")
    assert [(r.status, r.step) for r in demoreel.replay_episodes(path)] == [("diverged", 1)]


def test_a_task_file_is_not_needed_to_replay(path, tmp_path):
    (task := tmp_path / "task.yaml").write_text("commands: [/give @s coal]\ntext: Burn it.\n")
    env = gym.make("demoreel/Survival-v0", callbacks=str(task), max_episode_steps=3)
    (episode,) = demoreel.collect_episodes(env, path, policy="random")
    task.unlink()
    assert episode.task == "Burn it."
    assert [result.status for result in demoreel.replay_episodes(path)] == ["exact"]
