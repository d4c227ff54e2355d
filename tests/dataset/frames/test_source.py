"""An import keeps its source's video, and exports copy it."""

import io

import av
import numpy as np
import pytest
import zarr
from PIL import Image

import demoreel
from demoreel.dataset.formats.importing.files.images import footage_of
from demoreel.dataset.frames import coder_for
from demoreel.dataset.public import PublicStore
from demoreel.dataset.publishing.shown import as_published
from demoreel.dataset.storage.checksums import with_checksum
from demoreel.dataset.store import reader_of
from films import ENCODINGS, by_ffmpeg, scene, shared_video
from machine import public_data, run
from plain_reader import read_store
from stores import flip

LENGTHS = [17, 1, 22]  # So the second and the third begin inside a group.


def imported(tmp_path, lengths=LENGTHS, encoding="h264", **tags):
    video = shared_video(tmp_path / "source", lengths, encoding, **tags)
    assert not demoreel.import_episodes(tmp_path / "source", tmp_path / "store").skipped
    return demoreel.open(tmp_path / "store"), by_ffmpeg(video)


def frames_of(store):
    return np.concatenate([episode["obs_top"] for episode in store])


def packets_in(file):
    with av.open(file) as container:
        return [bytes(packet) for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_frame_is_ffmpegs_in_any_order_and_by_any_reader(tmp_path, path, encoding):
    store, truth = imported(tmp_path, encoding=encoding)
    assert str(store.spec.frames) == "source on obs_top"
    np.testing.assert_array_equal(frames_of(store), truth)
    data, order = demoreel.WindowDataset(store), np.random.default_rng(0).permutation(len(truth))
    np.testing.assert_array_equal(data[order.tolist()]["obs_top"][:, 0], truth[order])
    np.testing.assert_array_equal([data[at]["obs_top"][0] for at in order], truth[order])
    array = zarr.open_array(path / f"shards/{reader_of(store[2]).place.shard}/arrays.zarr/obs_top")
    np.testing.assert_array_equal(array[3:22], truth[21:])
    assert demoreel.check(path).ok


@pytest.mark.parametrize("tags", [{"colorspace": 1}, {"color_range": 2}])
def test_colours_follow_the_streams_tags(tmp_path, tags):
    store, truth = imported(tmp_path, [5], **tags)
    np.testing.assert_array_equal(frames_of(store), truth)
    demoreel.import_episodes(tmp_path / "source", tmp_path / "decoded", frames="lossless")
    np.testing.assert_array_equal(frames_of(demoreel.open(tmp_path / "decoded")), truth)


def test_packets_survive_packing_merging_and_converting(tmp_path, path):
    _, truth = imported(tmp_path, encoding="h264 open")
    with demoreel.Writer(path) as writer:
        writer.add({"top": truth[:2]}, np.zeros((2, 1), np.float32))
    demoreel.compact(path)
    demoreel.merge(path, tmp_path / "merged")
    demoreel.convert(path, tmp_path / "converted", action_codec="uniform")
    for name in ("store", "merged", "converted"):
        copy = demoreel.open(tmp_path / name)
        np.testing.assert_array_equal(frames_of(copy), [*truth, *truth[:2]])
        assert copy._catalog.total_bytes(copy._rows) < truth.nbytes / 3


def test_the_format_page_is_enough_to_read_it(tmp_path, path):
    _, truth = imported(tmp_path, encoding="hevc open")
    np.testing.assert_array_equal(read_store(path)[2][1]["obs_top"], truth[18:])


def test_a_push_has_no_packet_of_a_hidden_frame(tmp_path, path):
    store, truth = imported(tmp_path, [40], "h264 open")
    demoreel.Curator(path).trim(store[0], 3, 30)
    published = as_published(PublicStore(demoreel.open(path), False)[0])
    column = store.spec.column("obs_top")
    coder, frame = coder_for(store.spec.frames, column.shape), np.empty_like(truth[0])
    chunks = list(reader_of(published.untrimmed).chunks(column, 31))
    for row, chunk in enumerate(chunks):
        if chunk:
            group = coder.group_in(chunk)
            assert all(3 <= row + number <= 30 for number in (group.numbers if group else ()))
            coder.decode(chunk, 0, frame)
            np.testing.assert_array_equal(frame, truth[row] * (row >= 3))
    assert (len(chunks), b"" in chunks) == (31, True)


@pytest.mark.parametrize("encoding", ["h264", "hevc open", "av1"])
def test_exports_copy_the_packets(tmp_path, encoding):
    store, truth = imported(tmp_path, [30], encoding)
    demoreel.export_episodes(store, tmp_path / "lerobot", "lerobot")
    run("export", store.path, tmp_path / "mp4", "--format", "mp4", "--plain")
    for name in ("lerobot", "mp4"):
        (file,) = (tmp_path / name).rglob("*.mp4")
        assert packets_in(file) == packets_in(tmp_path / "source/videos/0.mp4")
        np.testing.assert_array_equal(by_ffmpeg(file), truth)
        # FFmpeg before 8 reads only the first description of the stream.
        assert file.read_bytes().rpartition(b"stsd")[2][4:8] == (1).to_bytes(4)


def test_episodes_that_share_a_group_are_encoded_again_for_export(tmp_path):
    store, truth = imported(tmp_path)
    demoreel.export_episodes(store.select([0, 2]), tmp_path / "out", "lerobot")
    (file,) = (tmp_path / "out").rglob("*.mp4")
    assert abs(by_ffmpeg(file) - np.delete(truth, 17, 0).astype(int)).mean((1, 2, 3)).max() < 6


def test_our_own_video_is_copied_too(path, tmp_path):
    with demoreel.Writer(path, frames="video", fps=10) as writer:
        for first in (0, 9):
            writer.add({"top": [scene(first + step) for step in range(7)]}, np.ones((6, 1)))
    demoreel.export_episodes(path, tmp_path / "out", "lerobot")
    stored = np.concatenate([episode["obs_top"][:6] for episode in demoreel.open(path)])
    (file,) = (tmp_path / "out").rglob("*.mp4")
    assert abs(by_ffmpeg(file) - stored.astype(int)).max() <= 3  # FFmpeg rounds otherwise.


def test_damage_costs_only_its_group(tmp_path, path):
    store, truth = imported(tmp_path, [30])
    flip(next(path.glob("shards/*/arrays.zarr/obs_top/c.*")), 900)
    with pytest.raises(demoreel.DamageError, match="step 3 fails its checksum"):
        store[0].array("obs_top", 3, 4)
    np.testing.assert_array_equal(store[0].array("obs_top", 12), truth[12:])


def test_info_says_when_groups_are_long(tmp_path, path, monkeypatch):
    imported(tmp_path)
    assert "convert" not in run("info", path).stdout
    monkeypatch.setitem(ENCODINGS, "long", ("libx264", "yuv420p", {"sc_threshold": "0"}))
    imported(tmp_path, [40], "long")
    assert "groups of up to 40 frames" in run("info", path).stdout


@pytest.mark.parametrize(
    ("kind", "pixels"),
    [
        ("JPEG", scene(0)),
        ("JPEG", scene(0)[..., 0]),
        ("PNG", scene(0)),
        ("PNG", scene(0)[..., 0] * np.uint16(99)),
    ],
)
def test_image_files_are_copied_and_a_cut_one_is_refused(kind, pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind)
    data, out = file.getvalue(), np.empty_like(pixels)
    chunks = footage_of(lambda: iter([data + bytes(9), data[:-99]]), 2, "top", None).chunks()
    assert next(chunks) == data
    coder_for(demoreel.frame_codec("source"), pixels.shape).decode(with_checksum(data), 0, out)
    np.testing.assert_array_equal(out, Image.open(file))
    with pytest.raises(demoreel.InputError, match="top cannot be read"):
        next(chunks)


@pytest.mark.slow
def test_a_real_robots_video_takes_the_bytes_that_it_took(path):
    source = public_data("lerobot-v30-g1")
    demoreel.import_episodes(source, path)
    size = [sum(f.stat().st_size for f in top.rglob("*") if f.is_file()) for top in (path, source)]
    assert size[0] < 1.1 * size[1]
