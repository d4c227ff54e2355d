"""Imports datasets that Minari's own storage writes."""

import json
import shutil

import gymnasium as gym
import h5py
import numpy as np
import pytest
from gymnasium import spaces
from minari.data_collector.episode_buffer import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

import demoreel
from envs import picture
from exports import zoo
from recordings import LFS_POINTER, cut, imported, refusals

FORMATS = ["hdf5", "arrow", "parquet"]
OBSERVATIONS = spaces.Dict(
    image=spaces.Box(0, 255, (32, 40, 3), np.uint8),
    grey=spaces.Box(0, 255, (32, 32), np.uint8),
    pair=spaces.Tuple([spaces.Discrete(9, start=-1), spaces.Box(-np.inf, np.inf, (2, 2), float)]),
    mission=spaces.Text(9, charset="go é"),
)
ACTIONS = spaces.Dict(
    arm=spaces.Box(-1, 1, (2,)), keys=spaces.MultiBinary(2), tool=spaces.MultiDiscrete([9, 9])
)


def buffer(index, steps, seen):
    rows, acts, rng = np.arange(seen), np.arange(steps), np.random.default_rng(index)
    return EpisodeBuffer(
        seed=index + 7,
        options={"level": {"size": 3}},
        observations={
            "image": np.stack([picture(index, row, (32, 40, 3)) for row in rows]),
            "grey": np.zeros((seen, 32, 32), np.uint8),  # Its JPEGs are all of one length.
            "pair": (rows - 1, rng.normal(size=(seen, 2, 2))),
            "mission": ["go é"] * seen,
        },
        actions={
            "arm": rng.uniform(-1, 1, (steps, 2)).astype(np.float32),
            "keys": np.ones((steps, 2), np.int8),
            "tool": np.stack([acts, acts], 1),
        },
        rewards=list(acts / 3),
        terminations=list(acts == 4),
        truncations=list(acts == 5 - index * 3),
        infos={"success": list(rows == 5), "goal": {"place": np.stack([rows, rows], 1)}},
    )


def write(source, format, jpeg=True, final=True):
    source.mkdir(parents=True)
    env = gym.spec("CartPole-v1")
    storage = MinariStorage.new(
        source / "data", OBSERVATIONS, ACTIONS, env, format, jpeg_encoding=jpeg
    )
    buffers = [buffer(index, steps, steps + final) for index, steps in enumerate([5, 3, 2])]
    storage.update_episodes(buffers)
    return storage, buffers


@pytest.mark.parametrize("jpeg", [True, False])
@pytest.mark.parametrize("format", FORMATS)
def test_every_value_is_what_minari_reads(source, path, format, jpeg):
    storage, buffers = write(source, format, jpeg)
    store = imported(source.parent, path, played_by="policy")
    assert store.spec.observation_space.to_gym() == OBSERVATIONS
    assert store.spec.action_space.to_gym() == ACTIONS
    for episode, theirs, given in zip(store, storage.get_episodes(range(3)), buffers, strict=True):
        seen, expected = theirs["observations"], {"rewards": theirs["rewards"]}
        expected |= {f"obs_{key}": seen[key] for key in ("image", "grey", "mission")}
        expected |= {"obs_pair_0": seen["pair"][0], "obs_pair_1": seen["pair"][1]}
        expected |= {f"label_controls_{key}": part for key, part in theirs["actions"].items()}
        expected |= {"terminated": theirs["terminations"], "truncated": theirs["truncations"]}
        for key, values in expected.items():
            np.testing.assert_array_equal(episode[key], values, key)
        places = [info["goal"]["place"] for info in episode["info"]]
        np.testing.assert_array_equal(places, given.infos["goal"]["place"])
        assert (episode.seed, episode.reset_options) == (given.seed, given.options)
        assert episode.lossy_columns == ("obs_grey", "obs_image") * jpeg
        assert (episode.env_id, set(episode["control_source"])) == ("CartPole-v1", {"agent"})
    endings = [("terminated", True), ("truncated", False), ("interrupted", False)]
    assert [(episode.end_reason, episode.success) for episode in store] == endings
    assert demoreel.replay_episodes(path)[0].status == "not replayable"


def test_an_episode_is_the_same_in_every_storage(source, path):
    for format in FORMATS:
        write(source / format, format)
    report = demoreel.import_episodes(source, path)
    assert (len(report.imported), len(report.already_there)) == (3, 6)


@pytest.mark.parametrize("format", FORMATS)
def test_no_final_observation_is_invented(source, path, format):
    write(source, format, final=False)
    episode = imported(source / "data", path)[0]
    assert (len(episode), episode.lacks_final_observation) == (5, True)
    assert episode["obs_pair_0"].tolist() == [-1, 0, 1, 2, 3]


def in_hdf5(change):
    def harm(data):
        with h5py.File(data / "main_data.hdf5", "a") as file:
            del file["episode_1/rewards"]
            change(file["episode_1"], str(data.parents[1] / "outside"))

    return harm


@pytest.mark.parametrize(
    ("format", "harm", "message"),
    [
        ("arrow", lambda data: cut(data / "1/part-0.arrow"), "cut short"),
        ("arrow", lambda data: (data / "1/part-0.arrow").write_text(LFS_POINTER), "git lfs pull"),
        ("arrow", lambda data: shutil.rmtree(data / "1"), "1 of its 3 episodes are missing"),
        ("parquet", lambda data: cut(data / "1/part-0.parquet"), "cut short"),
        ("parquet", lambda data: (data / "1/part-0.parquet").unlink(), "part-0.parquet is missing"),
        ("hdf5", in_hdf5(lambda group, _: None), "lacks /episode_1/rewards"),
        ("hdf5", in_hdf5(lambda group, _: group.update(rewards=[1.0])), "its steps 3, 3, 3, 1"),
        (
            "hdf5",
            in_hdf5(lambda group, file: group.update(rewards=h5py.ExternalLink(file, "/"))),
            "lead out of the folder",
        ),
        (
            "hdf5",
            in_hdf5(
                lambda g, file: g.create_dataset("rewards", (3,), "f8", external=[(file, 0, 24)])
            ),
            "lead out of the folder",
        ),
    ],
)
def test_a_bad_episode_is_named_and_the_rest_imports(source, path, format, harm, message):
    write(source, format)
    harm(source / "data")
    (skipped,) = demoreel.import_episodes(source, path).skipped
    assert message in skipped
    assert demoreel.open(path).lengths.tolist() == [5, 2]


def with_facts(**changes):
    def harm(data):
        file = data / "metadata.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | changes))

    return harm


HUGE = {"type": "Box", "dtype": "uint8", "shape": [9000, 9000, 3], "low": 0, "high": 255}


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda data: cut(data / "main_data.hdf5"), "main_data.hdf5 is cut short"),
        (lambda data: (data / "main_data.hdf5").unlink(), "main_data.hdf5 is missing"),
        (lambda data: (data / "metadata.json").unlink(), "metadata.json is missing"),
        (with_facts(action_space=None), "lacks the spaces"),
        (with_facts(action_space='{"type": "Graph"}'), "Graph space"),
        (with_facts(observation_space=json.dumps(HUGE)), "limit of 8,192"),
    ],
)
def test_a_bad_dataset_is_named(source, path, harm, message):
    write(source, "hdf5")
    harm(source / "data")
    (skipped,) = refusals(source, path)
    assert message in skipped


def test_infos_of_another_length_are_placed_in_the_open(source, path):
    write(source, "hdf5")
    with h5py.File(source / "data/main_data.hdf5", "a") as file:
        file["episode_0/infos"].update(each=np.arange(5), once=2.5)
    notes = "".join(demoreel.import_episodes(source, path).notes)
    assert "infos/each has a row for each step" in notes
    assert "infos/once does not have a row a step" in notes
    infos = demoreel.open(path)[0]["info"]
    assert ([info.get("each") for info in infos], infos[0]["once"]) == ([None, *range(5)], [2.5])


def test_legal_actions_become_a_column(source, path):
    source.mkdir()
    storage = MinariStorage.new(source / "data", spaces.Discrete(4), spaces.Discrete(3))
    masks, steps = np.int8([[1, 0, 1], [0, 1, 0], [0, 0, 1]]), np.arange(2)
    ends = {"terminations": [False, True], "truncations": [False, False]}
    played = {"observations": np.arange(3), "actions": steps, "rewards": [0.0, 1.0]}
    storage.update_episodes([EpisodeBuffer(**played, **ends, infos={"action_mask": masks})])
    np.testing.assert_array_equal(imported(source, path)[0]["action_mask"], masks == 1)


def test_our_export_comes_back(source, path, tmp_path):
    store = zoo(tmp_path / "zoo")
    demoreel.export_episodes(store, source, "minari")
    with pytest.raises(demoreel.InputError, match="--size is for lerobot"):
        demoreel.import_episodes(source, path, size=8)
    for found, episode in zip(imported(source, path), store, strict=True):
        for key in episode.keys():  # noqa: SIM118
            if key.startswith(("obs", "actions", "rewards")):
                np.testing.assert_array_equal(found[key.replace("/", "_")], episode[key], key)
