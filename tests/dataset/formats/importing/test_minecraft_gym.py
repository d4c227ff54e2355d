"""Imports files that minecraft-gym's own recorder writes."""

import json
import shutil

import gymnasium as gym
import numpy as np
import pytest
from minecraft_gym import MinecraftSurvivalEnv
from minecraft_gym.recording import TrajectoryRecorder

import demoreel
from peers import ScriptedHands


def write(folder, seeds, steps=6, backend="mock", width=16, **arguments):
    inner = MinecraftSurvivalEnv(
        backend=backend, width=width, height=12, max_episode_steps=6, **arguments
    )
    with TrajectoryRecorder(inner, folder, metadata={"note": "café"}) as env:
        for seed in seeds:
            env.reset(seed=seed)
            env.action_space.seed(seed)
            for _ in range(steps):
                env.step(env.action_space.sample())
    by_seed = {
        json.loads(f.read_text())["reset_info"]["world_seed"]: f for f in folder.glob("*.json")
    }
    return [by_seed[seed].with_suffix(".npz") for seed in seeds]


def test_every_array_arrives_unchanged(source, path):
    (file,) = write(source, [0])
    assert len(demoreel.import_episodes(source, path, action_codec="survival").imported) == 1
    (episode,) = demoreel.open(path)
    with np.load(file) as arrays:
        for key in set(arrays) - {"infos_json"}:
            np.testing.assert_array_equal(episode[key], arrays[key], err_msg=key)
        assert episode["info"][1:].tolist() == [json.loads(text) for text in arrays["infos_json"]]
    assert (episode.seed, episode.end_reason, episode.ticks_per_step) == (0, "truncated", 4)
    assert episode.metadata["note"] == "café"
    assert demoreel.replay_episodes(path)[0].status == "not replayable"


def test_only_steps_that_a_human_controlled_have_a_human_label(source, path):
    write(source, [0], backend=ScriptedHands(), control_mode="dagger")
    demoreel.import_episodes(source, path, action_codec="survival")
    (episode,) = demoreel.open(path)
    assert episode["control_source"].tolist() == ["agent", "human"] * 3
    assert episode["label_mask"].tolist() == [False, True] * 3
    assert episode["label_controls"][1, 9] == 2.25
    assert episode["label_actions"][1, 9] == 0  # minecraft-gym calls this a turn of 6 degrees.


def test_importing_again_adds_nothing_even_from_a_copy(source, path, tmp_path):
    first, _ = write(source, [0, 1])
    demoreel.import_episodes(first, path)
    report = demoreel.import_episodes(shutil.copytree(source, tmp_path / "a/b").parent, path)
    assert (len(report.imported), len(report.already_there), len(demoreel.open(path))) == (1, 1, 2)


def test_imported_and_collected_episodes_share_a_store(source, path):
    write(source, [0])
    demoreel.import_episodes(source, path)
    env = gym.make("demoreel/Survival-v0", width=16, height=12)
    demoreel.collect_episodes(env, path, policy="random", max_steps=3)
    assert demoreel.open(path).lengths.tolist() == [6, 3]


def test_empty_and_unfinished_episodes(source, path):
    write(source, [0], steps=0)
    write(source, [1], steps=2)
    report = demoreel.import_episodes(source, path)
    assert report.skipped == []
    assert "it has no steps" in report.notes[0] + report.notes[1]
    assert [(len(e), e.end_reason) for e in demoreel.open(path)] == [(2, "interrupted")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_editors_and_file_managers_leave_them(source, path, encoding):
    (file,) = write(source, [5])
    facts = file.with_suffix(".json")
    text = json.dumps(json.loads(facts.read_text(), parse_int=float), indent=1, ensure_ascii=False)
    facts.write_text(text + "\n\n", encoding, newline="\r\n")
    file.rename(file.with_suffix(".NPZ"))
    for litter in (".DS_Store", f"._{file.name}", f".{file.stem}.tmp.npz", "notes.json"):
        (source / litter).write_bytes(b"\0\5")
    assert demoreel.import_episodes(source, path).skipped == []
    (episode,) = demoreel.open(path)
    assert (episode.seed, episode.metadata["note"], episode["tick"][0]) == (5, "café", 0)


def rewrite(file, **changes):
    with np.load(file) as arrays:
        kept = dict(arrays)
    np.savez(file, **kept | {key: change(kept[key]) for key, change in changes.items()})


def flip_a_frame(file):
    rewrite(file)
    data = bytearray(file.read_bytes())
    data[2000] ^= 1
    file.write_bytes(data)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda f: f.write_bytes(f.read_bytes()[:900]), "cut short"),
        (lambda f: f.write_text("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull"),
        (lambda f: f.unlink(), "is missing"),
        (lambda f: f.with_suffix(".json").write_text("{,}"), "not valid JSON"),
        (lambda f: rewrite(f, rewards=lambda a: a.astype(object)), "pickled"),
        (lambda f: rewrite(f, obs_pose=lambda a: a[:-1]), "obs_pose has 6 rows"),
        (lambda f: rewrite(f, executed_controls=lambda a: a * np.nan), "must be finite"),
        (lambda f: rewrite(f, obs_rgb=lambda a: a[:, :4]), "spaces differ"),
        (flip_a_frame, "CRC"),
    ],
)
def test_a_bad_file_is_named_and_the_rest_imports(source, path, harm, message):
    files = sorted(write(source, [0, 1, 2]))
    harm(files[1])
    (skipped,) = demoreel.import_episodes(source, path).skipped
    assert files[1].stem in skipped
    assert message in skipped
    assert len(demoreel.open(path)) == 2
    assert demoreel.check(path).ok


def test_a_folder_with_no_recordings_makes_no_store(tmp_path, path):
    with pytest.raises(demoreel.InputError, match="no recordings"):
        demoreel.import_episodes(tmp_path, path)
    assert not path.exists()
