"""docs/store-format.md is enough to write a reader from."""

import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import demoreel
import plain_reader
import plain_reader_frames
import plain_reader_journal
import plain_reader_labels
from archives import archives, every_archive, every_codec
from demoreel.schemas.plain import to_plain
from envs import SampleEnv
from plain_reader import RefusedError, read_log, read_store
from plain_reader_journal import read_journal
from readings import assert_reads_as, reading_of


def plain(episodes):
    return [
        {"facts": facts, "columns": {key: to_plain(values) for key, values in columns.items()}}
        for facts, columns in episodes
    ]


def assert_agrees_with_demoreel(path, version=None):
    found, expected = plain(read_store(path, version)), reading_of(demoreel.open(path, version))
    assert_reads_as(found, expected)
    assert found[0]["columns"].keys() == expected[0]["columns"].keys()


def assert_each_flip_is_refused(file, read):
    sound = file.read_bytes()
    for at in {*range(0, len(sound), len(sound) // 20), len(sound) - 1}:
        file.write_bytes(sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :])
        with pytest.raises(RefusedError):
            read()
    file.write_bytes(sound)


@pytest.mark.parametrize(
    "module", [plain_reader, plain_reader_frames, plain_reader_journal, plain_reader_labels]
)
def test_it_shares_no_code_with_demoreel(module):
    source = Path(module.__file__).read_text()
    imported = set(re.findall(r"^\s*(?:from|import) (\w+)", source, re.MULTILINE))
    support = {path.stem for path in Path(module.__file__).parent.iterdir()}
    support -= {"plain_reader", "plain_reader_frames", "plain_reader_labels"}
    assert not imported & {"demoreel", "zarr", *support}  # Zarr would load demoreel's codecs.


@every_archive
def test_it_reads_every_version(path, expected):
    for version, episodes in expected["versions"].items():
        for columns in (episode["columns"] for episode in episodes):
            if "model_controls" in columns and "model_actions" not in columns:
                # It takes an action codec to make these of a model's controls.
                for name in [name for name in columns if name.startswith("label_actions")]:
                    del columns[name]
        assert_reads_as(plain(read_store(path, int(version))), episodes)
    assert_reads_as(plain(read_store(path, dropped=True)), expected["dropped"])


@every_codec
def test_it_reads_a_dead_writers_journal(path, expected):
    (folder,), (episode,) = path.glob("journal/*/*"), expected["recovered"]
    for stream in (*plain_reader.STREAMS, "label"):  # Recovery makes these of the controls.
        del episode["columns"][f"{stream}_actions"]
    # Video's frames wait losslessly, and what is expected has been through H.264 since.
    tolerance = 10 if read_log(path)[0]["frames"]["name"] == "video" else 2
    assert_reads_as(plain([read_journal(path, folder)]), [episode], tolerance)
    (folder / "entries").write_bytes((folder / "entries").read_bytes()[:-1])
    assert read_journal(path, folder)[0]["length"] == episode["facts"]["length"] - 1


@archives("lossless")
def test_the_none_codecs_checksums_are_of_the_frames(path, expected, tmp_path):
    demoreel.convert(path, tmp_path / "bare", frames="none")
    for (_, kept), (_, bare) in zip(read_store(path), read_store(tmp_path / "bare"), strict=True):
        checksums = [plain_reader.checksum(frame.tobytes()) for frame in kept["obs_rgb"]]
        assert checksums == [f"{value:08x}" for value in bare["checksum_rgb"]]


@archives("video")
def test_it_follows_an_edit_that_moves_an_episode(path, expected):
    before = demoreel.open(path)
    demoreel.relabel(before[1], reward=lambda episode: episode["rewards"] + 5)
    demoreel.Curator(path).restore(before.version)
    assert '"padding":[' in max(path.glob("log/*.json")).read_text()
    assert_agrees_with_demoreel(path)


@archives("video")
def test_it_reads_a_version_from_before_gc_unless_an_episode_is_gone(path, expected):
    assert_agrees_with_demoreel(path, 3)
    with pytest.raises(RefusedError, match="gc"):
        read_store(path, 4)
    with pytest.raises(demoreel.StoreError, match="gc"):
        demoreel.open(path, 4)


@pytest.mark.parametrize("codec", ["jpeg", "video"])
def test_it_reads_pictures_that_lie_in_other_ways(path, codec):
    shapes = {"grey/odd": (7, 9, 1), "stack": (2, 3, 5, 18), "exact": (4, 4, 3)}
    boxes = {key: spaces.Box(0, 255, shape, np.uint8) for key, shape in shapes.items()}
    env = gym.wrappers.TransformObservation(SampleEnv(spaces.Dict(boxes)), ramps, None)
    frames = demoreel.frame_codec(codec, quality=100, columns=["obs_grey/odd", "obs_stack"])
    demoreel.collect_episodes(env, path, policy="random", episodes=2, max_steps=2, frames=frames)
    assert demoreel.compact(path).episodes
    assert_agrees_with_demoreel(path)


def ramps(observation):
    """Smooth, since decoders spread the colours of noise in different ways."""
    return {
        key: np.linspace(noise.flat[0], 255, noise.size).astype(np.uint8).reshape(noise.shape)
        for key, noise in observation.items()
    }


@archives("spaces", "diamond")
def test_it_refuses_a_flipped_byte_in_the_log_or_a_shard(path, expected):
    place = read_log(path)[1][0]["place"]
    files = [path / "shards" / place["shard"] / name for name in place["files"]]
    for file in [*files, path / "log" / "000000000002.json"]:
        assert_each_flip_is_refused(file, lambda: read_store(path))


@archives("jpeg")
def test_it_refuses_a_flipped_byte_in_a_journal(path, expected):
    (folder,) = path.glob("journal/*/*")
    for file in folder.iterdir():
        assert_each_flip_is_refused(file, lambda: read_journal(path, folder))
