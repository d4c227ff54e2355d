import os
import pickle
import sys
from collections import OrderedDict

import numpy as np
import pytest

import demoreel
from demoreel import Controls
from demoreel.dataset.formats.importing.files.pickles import plain_pickle
from recordings import (
    LFS_POINTER,
    cut,
    imported,
    mp4,
    numbered,
    numbers_in,
    refusals,
    write_lmdb,
    write_recording,
)

ACTIONS = [
    {"forward": 1, "sprint": 1, "camera": [0.25, -1.5]},
    {"inventory": [1], "camera": [[0, 0]], "chat": ""},
    {"attack": 1, "camera": [5.4, 9.6], "chat": "/time set day"},
    {"attack": 1, "hotbar.3": 1, "swapHands": 1},
]


def infos(switches=(None,) * 5):
    place = {"x": 1, "y": 64, "z": 2, "pitch": 0, "yaw": 0}
    return [
        {"is_gui_open": at > 1, "player_pos": place, "health": 20.0 - at, "pov": [[[0]]]}
        | ({"switch": switch} if switch else {})
        for at, switch in enumerate(switches)
    ]


def test_a_recording_keeps_its_final_frame_and_all_that_does_not_fit(source, path):
    write_recording(source, [{}, *ACTIONS], 5, infos())
    (episode,) = imported(source, path)
    expected = [
        Controls(move_z=1, sprint=True, pitch_delta=0.25, yaw_delta=-1.5),
        Controls(inventory=True),
        Controls(primary_click=True, cursor_x_delta=0.1, cursor_y_delta=0.1),
        Controls(hotbar_slot=2),
    ]
    np.testing.assert_allclose(episode["label_controls"], [c.to_array() for c in expected], 1e-6)
    assert numbers_in(episode["obs_rgb"]) == [0, 1, 2, 3, 4]
    others = [None, None, {"chat": "/time set day"}, {"swapHands": 1}, None]
    assert [info.get("action") for info in episode["info"]] == others
    assert [info["health"] for info in episode["info"]] == [20, 19, 18, 17, 16]
    assert set(episode["control_source"]) == {None}


@pytest.mark.parametrize("with_infos", [True, False])
@pytest.mark.parametrize("began_at_reset", [True, False])
@pytest.mark.parametrize(("frames", "kept"), [(4, 4), (5, 5), (6, 5)])
def test_however_the_recorder_began_and_stopped(
    source, path, with_infos, began_at_reset, frames, kept
):
    actions = [{}] * began_at_reset + [{"camera": [0, step]} for step in range(4)]
    write_recording(source, actions, frames, infos()[:kept] if with_infos else None)
    (episode,) = imported(source, path, action_codec="vpt")
    assert numbers_in(episode["obs_rgb"]) == list(range(kept))
    assert episode["label_actions"][:, 1].tolist() == [60, 61, 62, 63]
    assert episode.lacks_final_observation == (kept == 4)


def test_play_that_changed_hands_is_labelled_only_where_a_human_played(source, path):
    write_recording(source, [{}, *ACTIONS], 5, infos([None, "agent", "human", "human", "agent"]))
    (episode,) = imported(source, path, played_by="expert")
    assert episode["control_source"].tolist() == ["agent", "human", "human", "agent"]
    assert (episode.mode, episode["label_mask"].tolist()) == ("dagger", [False, True, True, False])


def test_the_policys_last_step_is_no_human_label_though_the_key_names_it_so(source, path):
    actions = [{}, *[{"forward": 1}] * 2, {"forward": 0}, {"attack": 1}]
    write_recording(source, actions, 5, infos([None, "agent", "human", "human", "human"]))
    assert "changes of player (1)" in demoreel.import_episodes(source, path).notes[0]
    (episode,) = demoreel.open(path)
    assert episode["control_source"].tolist() == ["agent", None, None, "human"]
    assert episode["label_mask"].tolist() == [False, False, False, True]


@pytest.mark.parametrize("ahead", [1, 0])
def test_the_infos_that_the_sim_wrote_over_are_put_back_with_their_frames(ahead, source, path):
    actions = [{"camera": [0, turn]} for turn in (1, 2, 3, 4)] + [{"inventory": 1}, {"attack": 1}]
    yaws = [0, 1, 3, 6, 10, 10, 10]
    written = [
        {"player_pos": {"yaw": yaws[at]}, "is_gui_open": at > 4, "message": {"RecordCallback": row}}
        for row, at in enumerate(np.minimum(np.arange(7) + ahead, 6).tolist())
    ]
    write_recording(source, [{}, *actions], 7, written)
    (episode,) = imported(source, path)
    assert episode["obs_location"][1:, 3].tolist() == yaws[1:]
    assert episode["obs_ui_mode"].nonzero()[0].tolist() == [5, 6]
    assert episode["info"][2] == written[2 - ahead] | {"message": {"RecordCallback": 2}}
    assert Controls.from_array(episode["label_controls"][3]) == Controls(yaw_delta=4)


def test_runs_with_one_name_and_the_same_actions_are_told_apart(source, path):
    for run in ("a", "b", "copy of a"):
        write_recording(source / run, [{}, *ACTIONS], 5)
    (source / "b/episode_0.mp4").write_bytes(mp4(map(numbered, range(5, 10))))
    report = demoreel.import_episodes(source, path)
    assert (len(report.imported), len(report.already_there)) == (2, 1)
    assert len(imported(source, path.with_name("blind"), video=False)[0]) == 4


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda f: f.unlink(), "record_actions=True"),
        (cut, "cut short"),
        (lambda f: f.write_text('{"forward": 1}'), "a list of objects"),
        (lambda f: f.write_text('[{}, {"buttons": [1], "camera": [60]}]'), "'agent' action type"),
        (lambda f: f.write_text('[{}, {"camera": [1]}]'), "not numbers"),
        (lambda f: f.write_text('[{}, {"jump": 1}]'), "1 actions, but episode_1_info.json has 5"),
        (lambda f: f.with_name("episode_1.mp4").unlink(), "--no-video"),
    ],
)
def test_a_bad_recording_is_named_and_the_rest_imports(source, path, harm, message):
    write_recording(source, [{}, *ACTIONS], 5, infos())
    harm(write_recording(source, [{}, *ACTIONS[::-1]], 5, infos(), "episode_1"))
    (skipped,) = demoreel.import_episodes(source, path).skipped
    assert message in skipped
    assert len(demoreel.open(path)) == 1


def chunks(first):
    """Make chunks of 16 steps. The wheel turns in step 4, and the converter labels step 5."""
    steps = np.arange(16)
    columns = {"camera": np.stack([steps * 0.0, steps + first + 0.1], 1), "forward": steps % 2}
    columns |= {"hotbar.3": (steps == 0) * 1, "hotbar.4": (steps == 5) * 1}
    yaws = np.cumsum([0, *columns["camera"][:, 1]])
    rows = [{"yaw": yaws[at], "hotbar": 2 + int(at > 4), "isGuiOpen": False} for at in steps]
    halves = (slice(0, 8), slice(8, 16))
    return {
        "action": [{key: values[half] for key, values in columns.items()} for half in halves],
        "image": [mp4(map(numbered, (first + steps[half]).tolist())) for half in halves],
        "meta_info": [rows[half] for half in halves],
    }


@pytest.fixture
def dataset(source):
    """The kinds are split into parts differently, as separate conversions leave them."""
    one, two = chunks(0), chunks(100)
    write_lmdb(source / "action/part-1", {"one": one["action"]})
    write_lmdb(source / "action/part-2", {"two": two["action"]})
    for kind in ("image", "meta_info"):
        write_lmdb(source / kind / "part-2", {"two": two[kind], "one": one[kind]})
    write_lmdb(source / "segmentation/part-1", {})
    return source


def test_a_dataset_pairs_its_kinds_by_the_episodes_name(dataset, path):
    before = sorted(dataset.rglob("*"))
    report = demoreel.import_episodes(dataset.parent, path, size=(32, 8), played_by="human")
    assert (report.format, report.skipped) == ("minestudio-lmdb", [])
    assert "segmentation is left out" in report.notes[0]
    assert "selected already (2)" in report.notes[1]
    for first, episode in zip((0, 100), demoreel.open(path), strict=True):
        numbers = list(range(first, first + 16))
        assert numbers_in(episode["obs_rgb"]) == numbers
        assert episode["label_controls"][:, 9].tolist() == [np.float32(n + 0.1) for n in numbers]
        assert episode["label_controls"][:, 11].tolist() == [-1] * 4 + [3] + [-1] * 11
        assert (episode.mode, episode.metadata["turns_agreeing"]) == ("human", 15)
    assert len(demoreel.import_episodes(dataset, path, size=(32, 8)).already_there) == 2
    assert sorted(dataset.rglob("*")) == before


class Planted:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder),)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda part: cut(part / "data.mdb", 0.7), "cut short"),
        (lambda part: cut(part / "data.mdb", 0.01), "Copy it again"),
        (lambda part: (part / "data.mdb").write_text(LFS_POINTER), "git lfs pull"),
        (lambda part: (part / "data.mdb").unlink(), "its part of action/ is missing"),
        (lambda part: write_lmdb(part, {"two": [Planted(part / "ran")] * 2}), "not plain data"),
        (lambda part: write_lmdb(part, {"two": chunks(0)["action"] * 2}), "32 actions, but 16"),
    ],
)
def test_a_bad_part_is_named_and_the_rest_imports(dataset, path, harm, message):
    harm(dataset / "action/part-2")
    assert message in demoreel.import_episodes(dataset, path).skipped[0]
    assert len(demoreel.open(path)) == 1
    assert not (dataset / "action/part-2/ran").exists()


def test_a_dataset_of_actions_alone_needs_no_video(source, path):
    write_lmdb(source / "action/part-1", {"one": chunks(0)["action"]})
    assert "--no-video" in refusals(source, path)[0]
    assert imported(source, path, video=False)[0]["label_controls"][:3, 1].tolist() == [0, 1, 0]


def test_without_lmdb_there_is_a_hint(dataset, path, monkeypatch):
    monkeypatch.setitem(sys.modules, "lmdb", None)
    assert "pip install lmdb" in refusals(dataset, path)[0]


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_plain_data_unpickles_as_it_would(protocol):
    grid = np.arange(6, dtype=">f4").reshape(2, 3)
    arrays = [grid, grid.T, grid[:, ::2], np.array(["é", "ab"]), np.array([True]), np.array(3)]
    value = OrderedDict(a=arrays, b=(np.int16(-2), np.float32(0.5), None, b"\xff"))
    value["c"] = np.array([{"n": 1}, None], object)
    np.testing.assert_equal(plain_pickle(pickle.dumps(value, protocol), "it"), dict(value))


def doubling(times):
    value = []
    for _ in range(times):
        value = [value, value]
    return value


@pytest.mark.parametrize(
    "data",
    [
        pickle.dumps(print),
        pickle.dumps(np.ndarray),
        pickle.dumps(np.array([print], object)),
        pickle.dumps(np.zeros(1, [("a", float)])),
        pickle.dumps(doubling(31)),
        pickle.dumps([1])[:-3],
        # An object at an address that the pickle chooses.
        b"cnumpy\nndarray\n((I1\ntS'O'\nS'AAAAAAAA'\ntR.",
        b"\x80\x04Nr\xff\xff\xff\x7f.",  # A memo of 32 GB.
        b"\x80\x05\x96" + (2**40).to_bytes(8, "little"),
        b"Pa\n.",
    ],
)
def test_any_other_pickle_is_refused(data):
    with pytest.raises(demoreel.InputError):
        plain_pickle(data, "it")
