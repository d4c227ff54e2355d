import struct
from fractions import Fraction

import av
import numpy as np
import pytest

import demoreel
from films import by_ffmpeg, film, scene
from machine import public_data
from recordings import cut, imported


def test_each_video_is_an_episode_with_no_actions(source, path):
    names = ["train/clip 2.mkv", "train/clip 10.MP4", "val/a.mov"]
    files = [film(source / name, 5 + at) for at, name in enumerate(names)]
    store = imported(source, path)
    assert [(len(e), e.fps, *e.tags) for e in store] == [
        (5, 10, "train"),
        (6, 10, "train"),
        (7, 10, "validation"),
    ]
    for episode, file in zip(store, files, strict=True):
        np.testing.assert_array_equal(episode["obs_rgb"], by_ffmpeg(file))
        assert episode.lacks_actions


@pytest.mark.parametrize("options", [{}, {"frames": "lossless"}])
def test_a_phones_video_is_turned_upright(source, path, options):
    truth = by_ffmpeg(file := film(source / "phone.mp4", 4))
    data, one = file.read_bytes(), 2**16
    at = data.index(b"tkhd") + 44
    clockwise = struct.pack(">9i", 0, one, 0, -one, 0, 0, 0, 0, 2**30)
    file.write_bytes(data[:at] + clockwise + data[at + 36 :])
    (episode,) = imported(source, path, **options)
    np.testing.assert_array_equal(episode["obs_rgb"], np.rot90(truth, -1, (1, 2)))


def test_a_variable_rate_is_kept_in_the_timestamps(source, path):
    source.mkdir()
    times, tick = [0, 40, 80, 120, 300, 340], Fraction(1, 1000)
    with av.open(source / "screen.mp4", "w") as out:
        stream = out.add_stream("libx264", 25, width=96, height=64, time_base=tick)
        for time in times:
            frame = av.VideoFrame.from_ndarray(scene(time), "rgb24")
            frame.pts, frame.time_base = time, tick
            out.mux(stream.encode(frame))
        out.mux(stream.encode())
    (episode,) = imported(source, path)
    assert (episode.fps, (episode["timestamp"] * 1000).round().tolist()) == (25, times)
    assert [(f.kind, f.start) for f in demoreel.audit(path)] == [("timestamps", 3)]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_cut_video_is_named(source, path, suffix):
    film(source / "a.mp4", 5)
    cut(film(source / f"b{suffix}", 60))
    report = demoreel.import_episodes(source, path)
    assert (len(report.imported), "cut short" in report.skipped[0]) == (1, True)


def test_real_footage_takes_no_more_room_than_its_files(path):
    store = imported(folder := public_data("footage"), path)
    assert store.lengths.tolist() == [600] * 6
    ours, theirs = (
        sum(f.stat().st_size for f in top.rglob("*") if f.is_file()) for top in (path, folder)
    )
    assert ours < 1.1 * theirs
