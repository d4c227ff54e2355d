import json
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import Controls
from demoreel.schemas.capabilities import PlayerView
from demoreel.sim.minecraft.controls import split_controls
from demoreel.web.input import Input
from demoreel.web.keymaps.scheme import SchemeKeys
from demoreel.web.messages import Hold, Motion
from machine import public_data
from recordings import SIZE, imported, numbers_in, refusals, turning, vpt_lines, write_vpt

PLAY = [
    {"keys": ["w"], "dx": 3, "dy": -11},
    {"keys": ["w", "a", "space", "left.control"], "dx": -47},
    {"keys": ["w", "s", "left.shift"], "buttons": [0]},
    {"keys": ["d"], "buttons": [0], "dwheel": 1},
    {"buttons": [1], "dwheel": -1},
    {"keys": ["7"]},
    {"keys": ["7", "q"]},
    {"keys": ["q"], "dx": 200},
    {"keys": ["e"]},
    {"keys": ["e", "w"], "screen": "inventory", "dx": 16, "dy": -8},
    {"buttons": [0], "screen": "inventory"},
    {"buttons": [0], "screen": "inventory", "dx": -4},
    {"buttons": [1], "screen": "inventory"},
    {"keys": ["e"], "screen": "inventory"},
    {"keys": ["e"], "dx": 1},
    {"dwheel": 1},
]
OUR_KEYS = {"w": "forward", "a": "left", "s": "back", "d": "right", "space": "jump"}
OUR_KEYS |= {"left.control": "sprint", "left.shift": "sneak", "e": "inventory", "q": "drop"}
OUR_KEYS |= {"7": "slot_7", 0: "attack", 1: "use"}


def labels(source, path, steps):
    (episode,) = imported(write_vpt(source, vpt_lines(steps)), path)
    return [Controls.from_array(row) for row in episode["label_controls"]]


def record(path, steps):
    """Play the same keys and motion through the play page's input, in the built-in world."""
    keymap, hands = SchemeKeys(Controls.scheme, 0.05, Controls.from_array), Input()
    env = gym.make("demoreel/Survival-v0", width=SIZE[0], height=SIZE[1], frame_skip=1)
    with demoreel.Recorder(env, path) as env:
        env.reset(seed=0)
        seen = env.step(Controls(hotbar_slot=2))[0]
        for step in steps:
            view = PlayerView(None, bool(seen["ui_mode"]), int(seen["equipped_slot"]))
            down = {OUR_KEYS[key] for key in (*step.get("keys", ()), *step.get("buttons", ()))}
            down |= {{1: "previous_slot", -1: "next_slot"}.get(step.get("dwheel"))}
            for control in (*OUR_KEYS.values(), "previous_slot", "next_slot"):
                hands.add(Hold(control, float(control in down)))
            scale = 800 / 640 if view.in_screen else 1  # The same share of the screen.
            hands.add(Motion(step.get("dx", 0) * scale, step.get("dy", 0) * scale))
            controls = keymap.action(hands.take(partial(keymap.fits, view=view)), view, 16 / 9)
            seen = env.step(controls)[0]
    curator = demoreel.Curator(path)
    curator.trim(demoreel.open(path)[0].id, 1)
    return demoreel.open(path)[0]


def test_the_same_play_has_the_same_labels_and_mixes_in_training(source, path, tmp_path):
    (theirs,) = imported(write_vpt(source, vpt_lines(PLAY)), path)
    ours = record(tmp_path / "ours", PLAY)
    for key in ("label_controls", "label_actions", "label_mask"):
        np.testing.assert_array_equal(theirs[key], ours[key])
    for key in ("obs_ui_mode", "obs_equipped_slot"):
        np.testing.assert_array_equal(theirs[key], ours[key][:-1])
    keys = ["obs_rgb", "obs_ui_mode", "label_controls", "label_actions"]
    for codec in (None, "vpt"):
        both = [tmp_path / "ours", path]
        data = demoreel.WindowDataset(both, window=len(PLAY), keys=keys, action_codec=codec)
        assert len(data) == 2 * len(PLAY)
        assert data[0]["label_actions"].equal(data[len(PLAY)]["label_actions"])
        assert numbers_in(data[len(PLAY)]["obs_rgb"].numpy()) == list(range(len(PLAY)))


@pytest.mark.parametrize("frames", ["lossless", "jpeg", "video"])
def test_each_frame_has_its_line_and_none_is_invented(source, path, frames):
    lines = vpt_lines(turning(30))
    (episode,) = imported(write_vpt(source, lines), path, size=(32, 16), frames=frames)
    assert episode["obs_rgb"].shape == (30, 16, 32, 3)
    assert numbers_in(episode["obs_rgb"]) == episode["tick"].tolist() == list(range(30))
    assert episode["info"].tolist() == lines
    turns = [np.float32(line["mouse"]["dx"] * 0.15) for line in lines]
    assert episode["label_controls"][:, 9].tolist() == turns
    assert (episode.lacks_final_observation, episode.lossy_columns) == (True, ("obs_rgb",))
    last = demoreel.WindowDataset(path, window=1, keys={"obs_rgb": [0, 1]})[29]
    assert last["mask_obs_rgb"].tolist() == [True, False]
    assert demoreel.check(path).ok
    assert demoreel.replay_episodes(path)[0].status == "not replayable"


@pytest.mark.parametrize("odd", [float("inf"), {"$float": "1"}, "\\ \ud83d"])
def test_a_value_that_plain_json_cannot_hold_is_kept(source, path, odd):
    file = write_vpt(source, lines := vpt_lines(PLAY[:2]))
    lines[1]["stats"] = odd
    file.write_text("\n".join(map(json.dumps, lines)))
    assert imported(file, path)[0]["info"].tolist() == lines


def test_a_contractor_is_a_human_unless_the_user_says_otherwise(source, path, tmp_path):
    file = write_vpt(source, vpt_lines(PLAY))
    (episode,) = imported(file, path)
    assert (episode.mode, episode.human) == ("human", "lovely-persimmon-angora")
    assert set(episode["control_source"]) == {"human"}
    (episode,) = imported(file, tmp_path / "other", played_by="expert")
    assert (episode.mode, episode.human) == ("agent", None)
    assert episode["expert_action_present"].all()
    assert not episode["human_action_present"].any()


def test_stuck_attack_is_off_until_it_is_pressed_again(source, path):
    lines = vpt_lines([{"buttons": [0]}] * 5)
    lines[3]["mouse"]["newButtons"] = [0]
    report = demoreel.import_episodes(write_vpt(source, lines), path)
    assert demoreel.open(path)[0]["label_controls"][:, 5].tolist() == [0, 0, 0, 1, 1]
    assert "attack stuck, so it is off for 3 steps" in report.notes[0]


def test_escape_closes_a_screen_but_typing_does_not(source, path):
    typing = [{"screen": "chat", "keys": keys} for keys in (["e"], [], [], [], ["escape"])]
    found = labels(
        source, path, [{"keys": ["t"]}, *typing, {"keys": ["escape"]}, {}, {"keys": ["escape"]}]
    )
    assert [step for step, controls in enumerate(found) if controls.inventory] == [5]


def test_a_shifted_click_keeps_its_shift(source, path):
    step = {"screen": "inventory", "keys": ["left.shift"], "buttons": [0]}
    assert labels(source, path, [{}, step])[1] == Controls(sneak=True, primary_click=True)


@pytest.mark.parametrize("scale", [0.5, 1, 2])
def test_the_cursor_moves_as_far_whichever_recorder_it_was(source, path, scale):
    lines = vpt_lines([{"screen": "inventory", "dx": 16}] * 8)
    for line in lines:
        line["mouse"]["dx"] /= scale
    report = demoreel.import_episodes(write_vpt(source, lines), path)
    assert demoreel.open(path)[0]["label_controls"][:, 12] == pytest.approx(16 / 640)
    assert ("were scaled" in report.notes[0]) == (scale != 1)


def test_older_recorders_share_a_store_with_newer_ones(source, path):
    write_vpt(source, vpt_lines(PLAY), "new")
    old = [{key: line[key] for key in ("mouse", "keyboard")} for line in vpt_lines(PLAY[:5])]
    old[1]["mouse"] = old[2]["keyboard"] = None
    write_vpt(source, old, "old")
    report = demoreel.import_episodes(source, path)
    assert "the wheel is kept only in info" in report.notes[0]
    episode = demoreel.open(path)[1]
    assert episode["label_controls"][:, 1].tolist() == [1, 1, 0, 0, 0]
    assert set(episode["obs_equipped_slot"]) == set(episode["label_controls"][:, 11]) == {-1}


@pytest.mark.parametrize(("lag", "words"), [(1, "1 step later"), (-2, "2 steps earlier")])
def test_shifted_turns_are_named_and_tagged_but_not_moved(source, path, lag, words):
    lines = vpt_lines(turning(40))
    for line, yaw in zip(lines, np.roll([line["yaw"] for line in lines], lag), strict=True):
        line["yaw"] = yaw
    report = demoreel.import_episodes(write_vpt(source, lines), path)
    (episode,) = demoreel.open(path)
    assert words in report.notes[0]
    assert episode.tags == ("misaligned",)
    assert episode["label_controls"][0, 9] == np.float32(lines[0]["mouse"]["dx"] * 0.15)


@pytest.mark.parametrize("late", [0, 2])
def test_the_audit_sees_a_video_that_is_out_of_step(source, path, tmp_path, late):
    steps = [{"dx": step["dx"] * (step["dx"] % 3 == 0)} for step in turning(90)]
    frames = record(tmp_path / "ours", [{}] * (20 + late) + steps)["obs_rgb"][20:110]
    imported(write_vpt(source, vpt_lines(steps), frames=frames), path)
    kinds = [finding.kind for finding in demoreel.audit(path)]
    assert kinds == ["misaligned"] * bool(late)


def test_a_real_segment(path):
    (file,) = public_data("vpt").glob("*.jsonl")
    (skipped,) = refusals(file, path)
    assert "--no-video" in skipped
    assert not path.exists()
    (episode,) = imported(file, path, video=False)
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    assert episode["info"].tolist() == lines
    assert (episode.metadata["turns_agreeing"], episode.metadata["turns_checked"]) == (279, 279)
    controls, in_screen = split_controls(episode["label_controls"]), episode["obs_ui_mode"] != 0
    closings = np.flatnonzero(in_screen[:-1] & ~in_screen[1:])
    assert np.flatnonzero(controls["inventory"]).tolist() == closings.tolist()
    assert {at: slot for at, slot in enumerate(controls["hotbar_slot"]) if slot >= 0} == {
        612: 1,
        872: 0,
    }
    assert controls["attack"][:2].all()  # Held since the segment before, and not stuck.
    assert demoreel.audit(path) == []
    assert episode.metadata["source_name"] == file.stem
    counts = [sum(v for k, v in line["stats"].items() if "mine_block" in k) for line in lines]
    mined = [at for at, own in enumerate(episode["events"]) if "mine_block" in str(own)]
    assert mined == [at for at in np.flatnonzero(np.diff(counts) > 0) if counts[at]] != []


def test_statistics_become_events_and_the_inventory_an_observation(source, path):
    lines = vpt_lines([{}] * 12)
    for at, line in enumerate(lines):
        logs = (at >= 5) + 2 * (at >= 9)
        stats = {"mine_block:minecraft.oak_log": 40 + logs, "kill_entity:minecraft.cow": at // 11}
        line["stats"] = {f"minecraft.{key}": count for key, count in stats.items() if at}
        line["inventory"] = [
            {"type": "oak_log", "quantity": logs},
            {"type": "elytra", "quantity": 1},
        ]
    (episode,) = store = imported(write_vpt(source, lines), path)
    assert {at: own for at, own in enumerate(episode["events"]) if own} == {
        4: [{"type": "mine_block", "block": "oak_log", "count": 1}],
        8: [{"type": "mine_block", "block": "oak_log", "count": 2}],
        10: [{"type": "kill_entity", "entity": "cow", "count": 1}],
    }
    assert episode["obs_inventory_counts"][:, 0].tolist() == [0] * 5 + [1] * 4 + [3] * 3
    names = episode.metadata["item_names"]
    assert [names[str(at)] for at in episode["obs_inventory_ids"][-1, :2]] == ["oak_log", "elytra"]
    assert len(store.where("metadata.mined.oak_log == 3")) == 1
    data = demoreel.WindowDataset(store, 1, around="mine_block")
    assert [int(data[at]["step"]) for at in range(len(data))] == [4, 8]
