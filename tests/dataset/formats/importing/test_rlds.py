import io
import json
import shutil
import struct
from collections import Counter

import google_crc32c
import numpy as np
import pytest
from PIL import Image

import demoreel
from films import scene
from machine import public_data
from recordings import cut, imported
from stores import flip


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def field(number, data):
    return varint(number << 3 | 2) + varint(len(data)) + data


def feature(values):
    if isinstance(values, list):
        return field(1, b"".join(field(1, value) for value in values))
    if values.dtype.kind == "f":
        return field(2, field(1, values.astype("<f4").tobytes()))
    return field(3, field(1, b"".join(varint(int(value) % 2**64) for value in values.flat)))


def record(example):
    def checked(data):
        crc = google_crc32c.value(data)
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)

    pairs = (field(1, field(1, k.encode()) + field(2, feature(v))) for k, v in example.items())
    data = field(1, b"".join(pairs))
    return checked(struct.pack("<Q", len(data))) + checked(data)


def group(**features):
    return {"featuresDict": {"features": features}}


def tensor(dtype, *shape):
    return {"tensor": {"shape": {"dimensions": list(map(str, shape))}, "dtype": dtype}}


def png(frame):
    Image.fromarray(frame).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.fixture
def dataset(source):
    """Write an episode whose last step has only an observation, as RLDS's tools do."""
    seen = group(
        image={"image": {"dtype": "uint8"}}, count=tensor("int64", 2), cloud=tensor("float32", -1)
    )
    steps = group(
        observation=seen,
        action=group(move=tensor("float32", 2)),
        reward=tensor("float32"),
        is_terminal=tensor("bool"),
        language_instruction={"text": {}},
    )
    whole = group(
        steps={"sequence": {"feature": steps}}, episode_metadata=group(success=tensor("bool"))
    )
    source.mkdir()
    (source / "features.json").write_text(json.dumps(whole))
    for split, starts in {"train": (0, 1), "test": (2,)}.items():
        examples = (
            {
                "steps/observation/image": [png(scene(start + at)) for at in range(4)],
                "steps/observation/count": np.array([[start, -(2**40)]] * 4),
                "steps/action/move": np.float32([[1, 2], [3, 4], [5, 6], [0, 0]]),
                "steps/reward": np.float32([0, 0, 1, 0]),
                "steps/is_terminal": np.arange(4) == 3,
                "steps/language_instruction": [b"reach", b"reach", "lève".encode(), b""],
                "episode_metadata/success": np.array([start == 1]),
            }
            for start in starts
        )
        (source / f"toy-{split}.tfrecord-00000-of-00001").write_bytes(
            b"".join(map(record, examples))
        )
    return source


def test_steps_splits_instructions_and_outcomes_arrive(dataset, path):
    report = demoreel.import_episodes(dataset, path)
    assert "left out: steps/observation/cloud" in report.notes[0]
    store = demoreel.open(path)
    assert [(*e.tags, e.success) for e in store] == [
        ("test", False),
        ("train", False),
        ("train", True),
    ]
    episode = store[2]
    np.testing.assert_array_equal(episode["obs_image"], [*map(scene, range(1, 5))])
    assert episode["obs_count"][0].tolist() == [1, -(2**40)]
    assert episode["label_controls_move"].tolist() == [[1, 2], [3, 4], [5, 6]]
    assert (episode.task, episode["caption"].tolist()) == ("reach", ["reach", "reach", "lève"])
    assert episode["terminated"].tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda file: cut(file, 0.9), "is cut short"),
        (lambda file: flip(file, file.stat().st_size - 99), "fails its checksum"),
    ],
)
def test_a_bad_record_is_named_and_the_others_import(dataset, path, harm, message):
    harm(dataset / "toy-train.tfrecord-00000-of-00001")
    report = demoreel.import_episodes(dataset, path)
    assert (len(report.imported), message in report.skipped[0]) == (2, True)


def test_a_file_that_was_not_downloaded_is_named(dataset, path):
    shutil.move(
        dataset / "toy-test.tfrecord-00000-of-00001", dataset / "toy-test.tfrecord-00000-of-00002"
    )
    assert "00001-of-00002" in demoreel.import_episodes(dataset, path).skipped[0]


def test_real_bridge_data(path):
    store = imported(public_data("rlds-bridge"), path)
    assert Counter(episode.tags for episode in store) == {("train",): 25, ("validation",): 25}
    assert store[0].task == "put cup from counter or drying rack into sink"
    assert store[0]["obs_image_0"].shape == (10, 64, 64, 3)
    # Its two splits are the same file, and a camera that the robot lacked is filled with black.
    found = Counter((f.kind, "obs_image_3" in f.detail) for f in demoreel.audit(store))
    assert found == {("duplicate", False): 25, ("blank_frames", True): 50}


def test_the_order_of_the_features_changes_nothing(dataset, path):
    first, described = demoreel.import_episodes(dataset, path), dataset / "features.json"
    described.write_text(json.dumps(json.loads(described.read_text()), sort_keys=True))
    assert demoreel.import_episodes(dataset, path).already_there == first.imported
