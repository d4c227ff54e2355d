import gymnasium as gym
import h5py
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import demoreel
from demoreel import InputError, WindowDataset, Writer
from machine import processes
from stores import arrays, files_of
from victims import record_and_die, write_and_die


def written(path, *episode, **facts):
    with Writer(path, fps=30) as writer:
        key = writer.add(*episode, **facts)
    return demoreel.open(path)[key]


@pytest.mark.parametrize("more", [0, 1])
def test_arrays_come_back_as_they_were_and_nothing_is_invented(path, more):
    seen, actions = arrays(more=more)
    times = 1e9 + np.arange(5 + more) / 30
    facts = {"task": "Fold.", "success": True, "played_by": "human", "terminated": True}
    episode = written(path, seen, actions, rewards=range(5), timestamps=times, **facts)
    for key, values in seen.items():
        np.testing.assert_array_equal(episode[f"obs_{key}"], values, strict=True)
    np.testing.assert_array_equal(episode["label_controls"], actions, strict=True)
    np.testing.assert_array_equal(episode["human_controls"], actions)
    np.testing.assert_array_equal(episode["timestamp"], times)
    assert (episode.seed, episode.fps, episode.total_reward, episode.mode) == (
        None,
        30,
        10,
        "human",
    )
    assert (episode.task, episode.success, episode.end_reason) == ("Fold.", True, "terminated")
    assert episode.lacks_final_observation == (not more)
    assert demoreel.check(path).ok


def test_rewards_that_were_not_given_are_unknown(path):
    episode = written(path, *arrays())
    assert episode.total_reward is None
    assert not WindowDataset(path, keys=["rewards"])[:]["mask"].any()
    assert demoreel.audit(path) == []


def test_lists_tensors_hdf5_and_rows_of_dicts_are_the_same_episode(path, tmp_path):
    seen, actions = arrays()
    with h5py.File(tmp_path / "lab.h5", "w") as file, Writer(path) as writer:
        forms = [
            (seen, actions),
            ({key: list(rows) for key, rows in seen.items()}, actions.tolist()),
            ({key: torch.tensor(rows) for key, rows in seen.items()}, torch.tensor(actions)),
            ({key: file.create_dataset(key, data=rows) for key, rows in seen.items()}, actions),
            (
                [dict(zip(seen, row, strict=True)) for row in zip(*seen.values(), strict=True)],
                actions,
            ),
        ]
        assert len({writer.add(*form) for form in forms}) == 1
    assert len(demoreel.open(path)) == 1


def test_adding_again_adds_nothing_but_another_task_is_another_episode(path):
    first = written(path, *arrays(), task="Fold.")
    before = files_of(path / "log")
    assert written(path, *arrays(), task="Fold.").id == first.id
    assert files_of(path / "log") == before
    assert written(path, *arrays(), task="Unfold.").id != first.id


def test_video_alone_has_no_labels_and_still_loads_films_and_exports(path, tmp_path):
    episode = written(path, {"front": arrays()[0]["front"]})
    assert (len(episode), episode.lacks_actions, episode["label_mask"].any()) == (6, True, False)
    sample = WindowDataset(path, window=2)[0]
    assert set(sample) == {"obs_front", "mask", "episode_index", "step"}
    assert sample["mask"].all()
    assert demoreel.audit(path) == []
    for name in ("hf", "webdataset", "lerobot", "mp4"):
        assert demoreel.export_episodes(path, tmp_path / name, name).steps == 6
    demoreel.import_episodes(tmp_path / "hf", tmp_path / "back")
    assert demoreel.open(tmp_path / "back")[0] == episode


def test_an_episode_with_no_actions_is_masked_among_others(path):
    written(path, *arrays(more=0))
    written(path, arrays(seed=1, more=0)[0])
    for stride in (1, 2):
        data = WindowDataset(
            path, keys={"actions": 1, "label_actions": 1, "obs_joints": 1}, stride=stride
        )
        batch = data[:]
        for key in ("actions", "label_actions"):
            assert batch[f"mask_{key}"][:, 0].tolist() == [True] * 5 + [False] * 5
        assert batch["mask_obs_joints"].all()
    assert WindowDataset(path, keys="actions").statistics()["actions"].count == 5


@pytest.mark.parametrize("frames", ["lossless", "jpeg", "video"])
def test_a_frame_that_is_none_is_absent_wherever_it_goes(path, tmp_path, frames):
    seen, actions = arrays()
    seen["front"] = [None if step == 2 else frame for step, frame in enumerate(seen["front"])]
    with Writer(path, frames=frames) as writer:
        writer.add(seen, actions)
    demoreel.convert(path, tmp_path / "copy", frames="lossless")
    demoreel.export_episodes(path, tmp_path / "hf", "hf")
    demoreel.import_episodes(tmp_path / "hf", tmp_path / "back")
    for store in (path, tmp_path / "copy", tmp_path / "back"):
        data = WindowDataset(store, keys={"obs_front": 6, "obs_joints": 6})
        assert data[0]["mask_obs_front"].tolist() == [True, True, False, True, True, True]
        assert data[0]["mask_obs_joints"].all()
        assert data.statistics("obs_front")["obs_front"].count == 4 * 16 * 24
    assert demoreel.audit(path) == []
    assert demoreel.export_episodes(path, tmp_path / "lerobot", "lerobot").steps == 4


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"joints": np.zeros((4, 3), np.float32)}, r"observations\['joints'\] has 4 rows"),
        (
            {"joints": np.zeros((6, 2), np.float32)},
            r"observations\['joints'\] has the shape \(2,\)",
        ),
        ({"joints": np.full((6, 3), 0.1)}, "holds float64 values"),
        ({"front": np.zeros((6, 16, 24, 3))}, r"observations\['front'\] holds float64"),
        (
            {"front": [np.zeros((16, 24, 3), np.uint8)] * 5 + ["x"]},
            r"\['front'\]\[5\] must be numbers",
        ),
        ({"wrist": np.zeros((6, 1))}, "has 'wrist', which the store lacks"),
        ({"actions": np.zeros((3, 2))}, "actions has 3"),
        ({"actions": np.full((5, 2), np.nan)}, "actions must be finite"),
        ({"rewards": [1, 2]}, "rewards must be 5 numbers"),
        ({"timestamps": range(5)}, "timestamps must be 6 numbers"),
        ({"played_by": "robot"}, "played_by cannot be"),
        ({"fps": -1}, "fps is steps a second"),
    ],
)
def test_what_is_wrong_is_refused_by_name_and_the_store_is_as_it_was(path, change, named):
    written(path, *arrays())
    before, (seen, actions) = files_of(path), arrays(seed=1)
    facts = {key: value for key, value in change.items() if key not in (*seen, "wrist")}
    seen |= {key: value for key, value in change.items() if key not in facts}
    with pytest.raises(InputError, match=named):
        written(path, seen, **{"actions": actions} | facts)
    assert files_of(path) == before


def test_a_first_episode_that_is_refused_makes_no_store(path):
    with pytest.raises(InputError):
        written(path, arrays()[0], np.zeros((2, 2)))
    assert not path.exists()


def test_names_reach_the_columns_and_an_export(path, tmp_path):
    names = {"joints": ["hip", "knee", "toe"], "actions": ["push", "pull"]}
    with Writer(path, names=names) as writer:
        writer.add(*arrays())
    columns = demoreel.open(path).spec.columns
    assert (columns["obs_joints"].names, columns["label_controls"].names) == tuple(
        map(tuple, names.values())
    )
    demoreel.export_episodes(path, tmp_path / "out", "lerobot")
    demoreel.import_episodes(tmp_path / "out", tmp_path / "back")
    assert demoreel.open(tmp_path / "back").spec.columns["obs_state"].names == (
        "hip",
        "knee",
        "toe",
    )
    with pytest.raises(demoreel.StoreError, match="'heel', not 'toe'"):
        Writer(path, names={"joints": ["hip", "knee", "heel"]}).add(*arrays(seed=1))


@pytest.mark.parametrize(
    ("key", "declared", "holds"),
    [
        ("classroom", None, "photo"),
        ("flower_cam", None, "photo"),
        ("video", None, "photo"),
        ("objectIDs", None, "labels"),
        ("front_seg", None, "labels"),
        ("front", "labels", "labels"),
        ("mask_cam", "photo", "photo"),
    ],
)
def test_what_a_camera_holds_is_declared_or_told_by_a_whole_word(path, key, declared, holds):
    stripes = np.zeros((2, 32, 32, 3), np.uint8)
    stripes[:, ::2] = 200
    with Writer(path, holds={key: declared} if declared else None, frames="jpeg") as writer:
        writer.add({key: stripes})
    spec = demoreel.open(path).spec
    assert spec.columns[f"obs_{key}"].holds == holds
    assert bool(spec.frames.lossy_columns) == (holds == "photo")
    is_unblended = set(WindowDataset(path, resize=8)[0][f"obs_{key}"].unique().tolist()) <= {0, 200}
    assert is_unblended == (holds == "labels")


def test_steps_from_a_loop_are_the_episode_and_a_refused_one_changes_nothing(path):
    seen, actions = arrays()
    rows = [{key: values[step] for key, values in seen.items()} for step in range(6)]
    with Writer(path) as writer:
        with writer.episode(task="Fold.") as episode:
            for step, action in enumerate(actions):
                episode.step(rows[step], action, reward=1, timestamp=step)
                with pytest.raises(InputError, match="action"):
                    episode.step(rows[step], [1, 2, 3])
            episode.end(rows[5], success=False, timestamp=5)
        with writer.episode() as unwanted:
            unwanted.step(rows[0], actions[0])
            unwanted.discard()
        with pytest.raises(ZeroDivisionError), writer.episode() as failing:  # noqa: PT012
            failing.step(rows[0], actions[0])
            raise ZeroDivisionError
    whole, failed = demoreel.open(path)
    np.testing.assert_array_equal(whole["obs_front"], seen["front"])
    np.testing.assert_array_equal(whole["actions"], actions)
    assert (whole["timestamp"].tolist(), whole.success) == ([0, 1, 2, 3, 4, 5], False)
    assert (len(failed), failed.end_reason, failed.lacks_final_observation) == (1, "error", True)


@pytest.mark.faults
@pytest.mark.parametrize("whole", [1, 40, 700])
@pytest.mark.parametrize("victim", [write_and_die, record_and_die])
@pytest.mark.processes
def test_a_kill_loses_nothing_that_returned(path, victim, whole):
    process = processes.Process(target=victim, args=(path, whole, 3))
    process.start()
    process.join()
    demoreel.recover(path)
    store = demoreel.open(path)
    assert sorted(store.lengths.tolist()) == [3] + [5] * whole
    assert demoreel.check(path).ok
    if victim is write_and_die:
        firsts = {episode["obs_front"][0].tobytes() for episode in store}
        assert firsts == {arrays(seed=seed)[0]["front"][0].tobytes() for seed in range(whole + 1)}


def test_small_episodes_share_shards_and_commits_and_stay_in_order(path):
    with Writer(path) as writer:
        ids = [writer.add(*arrays(seed=seed)) for seed in range(300)]
    store = demoreel.open(path)
    assert store.ids == ids
    assert len(files_of(path)) < 100
    np.testing.assert_array_equal(store[217]["obs_front"], arrays(seed=217)[0]["front"])


def test_an_episode_is_there_for_this_process_as_soon_as_it_is_added(path):
    with Writer(path) as writer:
        for seed in range(12):
            assert writer.add(*arrays(seed=seed)) in demoreel.open(path)


@given(
    st.lists(st.integers(-200, 300), min_size=1, max_size=4), st.sampled_from(["int16", "int64"])
)
def test_whole_numbers_are_choices_that_decode_to_themselves(tmp_path_factory, actions, dtype):
    path = tmp_path_factory.mktemp("choices") / "store"
    episode = written(path, np.zeros(len(actions)), np.array(actions, dtype))
    assert [episode.spec.env_action(label) for label in episode["label_actions"]] == actions


def test_a_recorder_changes_its_task_and_takes_a_rate(path):
    with demoreel.Recorder(gym.make("CartPole-v1"), path, task="Balance.", fps=12.5) as env:
        for task in ("Lean.", None, None):
            env.reset()
            env.set_task(task)
            env.step(0)
    store = demoreel.open(path)
    assert (store.facts("task"), store.facts("fps")) == (["Balance.", "Lean.", None], [12.5] * 3)


def test_rates_from_a_writer_an_env_and_ticks_are_one_fact(path, tmp_path):
    with Writer(path, fps=30) as writer:
        writer.add(*arrays(6))
        writer.add(*arrays(2), fps=10)
    assert (
        WindowDataset(path, keys={"obs_joints": 2}, rate=10)[0]["obs_joints"][1].tolist()
        == arrays(6)[0]["joints"][3].tolist()
    )
    for name, rate in {
        "CartPole-v1": 50,
        "demoreel/Wood-v0": 20 / gym.make("demoreel/Wood-v0").unwrapped.facts().ticks_per_step,
    }.items():
        env = gym.make(name)
        (episode,) = demoreel.collect_episodes(env, tmp_path / name, policy="random", max_steps=2)
        assert episode.fps == rate
