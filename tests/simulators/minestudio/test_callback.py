"""Our callback in the real MinecraftSim's list. The person at its window is a script."""

from functools import partial

import numpy as np
import pytest
import torch
from minestudio.simulator import MinecraftSim, callbacks

import demoreel
from demoreel import Controls, MineStudioCallback
from machine import python

SMALL = {"obs_size": (32, 18), "render_size": (64, 36), "num_empty_frames": 2}
WALK, JUMP, TURN = Controls(move_z=1), Controls(jump=True), Controls(yaw_delta=200)


class Walker(torch.nn.Module):
    def get_action(self, observation, memory, input_shape):
        return {"buttons": torch.tensor([288]), "camera": torch.tensor([60])}, None


def rows(episode, column):
    return [None if np.isnan(row).any() else Controls.from_array(row) for row in episode[column]]


def ticks(episode):
    return episode["obs_image"][:, 0, 0, 0].tolist()


@pytest.mark.parametrize("place", [0, 1])
def test_each_step_says_who_had_control_wherever_it_is_listed(place, path):
    listed = [play := callbacks.PlayCallback(partial(Walker))]
    listed.insert(place, MineStudioCallback(path, human="script"))
    play.gui.hands += [{"jump": 1}, {"camera": [0, 200]}, {"jump": 1}]
    switch = [{"ESCAPE"}, {"L"}, ()]  # The last is for the step that PlayCallback then takes.
    play.gui.keys += [(), *switch, (), *switch]
    sim = MinecraftSim("env", callbacks=listed, **SMALL)
    sim.reset()
    for _ in range(5):
        sim.step(None)
    sim.step(sim.noop_action() | {"forward": 1})  # The caller's, though the person has control.
    sim.close()

    (episode,) = demoreel.open(path)
    assert (episode.mode, episode.human) == ("dagger", "script")
    assert "".join(source[0] for source in episode["control_source"]) == "hhaaaaha"
    idle = Controls()
    assert rows(episode, "executed_controls") == [JUMP, TURN, idle, WALK, WALK, idle, JUMP, WALK]
    assert rows(episode, "label_controls") == [JUMP, TURN, None, None, None, None, JUMP, None]
    assert ticks(episode) == list(range(2, 11))
    assert demoreel.replay_episodes(path)[0].exact


def test_a_persons_play_has_the_labels_that_its_own_recording_gets(path, tmp_path):
    play = callbacks.PlayCallback()
    theirs = callbacks.RecordCallback(tmp_path / "theirs", record_actions=True, record_infos=True)
    ours = MineStudioCallback(path, human="script", action_codec="survival")
    random = np.random.default_rng(0)
    keys = ("forward", "left", "attack", "use", "inventory", "hotbar.2", "sneak")
    for _ in range(150):
        down = {key: int(random.random() < 0.4) for key in keys}
        play.gui.hands.append(down | {"camera": random.normal(0, 3, 2).tolist()})
    sim = MinecraftSim("env", callbacks=[ours, callbacks.Compose([play]), theirs], **SMALL)
    sim.reset()
    play.gui.chat_message = "/time set day"
    while play.gui.hands:
        sim.step(None)
    sim.close()
    demoreel.import_episodes(tmp_path / "theirs", tmp_path / "imported")
    (live,), (imported,) = demoreel.open(path), demoreel.open(tmp_path / "imported")
    assert (live.mode, live["label_mask"].all()) == ("human", True)
    for key in ("label_controls", "label_actions", "executed_controls", "control_source"):
        np.testing.assert_array_equal(live[key], imported[key], key)
    assert live["commands"][:2].tolist() == [["/time set day"], None]


def test_it_records_what_later_callbacks_make_of_a_step(path):
    class Paying(callbacks.MinecraftCallback):
        def after_step(self, sim, obs, reward, *rest):
            return obs, 3.0, *rest

    listed = [MineStudioCallback(path), callbacks.MaskActionsCallback(jump=0), Paying()]
    listed += [callbacks.VoxelsCallback(), callbacks.CommandsCallback(["/time set day"])]
    sim = MinecraftSim(callbacks=listed, **SMALL)
    sim.reset()
    sim.step({"buttons": np.array([290]), "camera": np.array([60])})
    sim.close()
    (episode,) = demoreel.open(path)
    assert (episode.mode, episode["rewards"].tolist()) == ("agent", [3])
    assert episode["actions_buttons"].tolist() == [[290]]
    assert rows(episode, "policy_controls") == [Controls(move_z=1, jump=True)]
    assert rows(episode, "label_controls") == [WALK]
    assert not {"step", "reset"} & {*vars(sim), *vars(sim.env)}


def test_an_episode_has_a_seed_only_if_its_world_came_from_one(path, tmp_path):
    def seeds(path, *others):
        listed = [MineStudioCallback(path), *others]
        sim = MinecraftSim("env", seed=4, callbacks=listed, **SMALL)
        for _ in range(2):
            sim.reset()
            sim.step(sim.noop_action())
        sim.close()
        return [episode.seed for episode in demoreel.open(path)], sim.env.seeds

    recorded, used = seeds(path)
    assert recorded == used
    assert used[0] == 4
    assert all(replay.exact for replay in demoreel.replay_episodes(path))
    hard = callbacks.HardResetCallback([{"seed": 77, "position": [0, 0, 0]}])
    assert seeds(tmp_path / "hard", hard)[0] == [77, 77]
    assert seeds(tmp_path / "fast", callbacks.FastResetCallback(["plains"], 10))[0] == [4, None]


def test_each_way_of_ending_is_told_apart(path):
    play = callbacks.PlayCallback()
    sim = MinecraftSim("env", callbacks=[play, MineStudioCallback(path)], **SMALL)

    def episode(fate=None, key=()):
        sim.reset()
        sim.env.fate = {4: fate}
        play.gui.keys += [(), key]
        for _ in range(2):
            sim.step(sim.noop_action())

    with pytest.raises(TypeError):  # MineStudio's own, as it handles the timeout.
        episode("timeout")
    play.gui.keys.clear()
    episode("death")
    with pytest.raises(OSError, match="gone"):
        episode(OSError("gone"))
    play.gui.keys.clear()
    with pytest.raises(KeyboardInterrupt):
        episode(key=KeyboardInterrupt())
    sim.close()
    assert [(len(e), e.end_reason, e.error) for e in demoreel.open(path)] == [
        (1, "error", "TimeoutError: timed out"),
        (2, "terminated", None),
        (1, "error", "OSError: gone"),
        (2, "interrupted", None),
    ]


def test_steps_after_a_time_limit_begin_another_episode(path):
    listed = [MineStudioCallback(path), callbacks.JudgeResetCallback(2)]
    sims = [MinecraftSim("env", callbacks=listed[:count], **SMALL) for count in (2, 1)]
    for sim in sims:
        sim.reset()
    for _ in range(3):
        for sim in sims:  # They share the callback.
            sim.step(sim.noop_action())
    for sim in sims:
        sim.close()
    assert sorted(map(ticks, demoreel.open(path))) == [[2, 3, 4], [2, 3, 4, 5], [4, 5]]


def test_a_kill_loses_no_step(path):
    code = """
import os, sys, stand_in, demoreel
from minestudio.simulator import MinecraftSim
sim = MinecraftSim(callbacks=[demoreel.MineStudioCallback(sys.argv[1])])
sim.reset()
for _ in range(5):
    sim.step(sim.noop_action())
os._exit(0)
"""
    python(code, path)
    demoreel.recover(path)
    assert [(len(e), e.end_reason) for e in demoreel.open(path)] == [(5, "interrupted")]
