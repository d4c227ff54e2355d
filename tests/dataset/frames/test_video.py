"""Our own video codec, as a recording meets it."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import demoreel
from films import scene


def test_it_is_neither_darker_nor_brighter(path):
    colours = np.random.default_rng(0).integers(10, 246, (200, 1, 1, 3), dtype=np.uint8)
    with demoreel.Writer(
        path, frames=demoreel.frame_codec("video", quality=100, group=1)
    ) as writer:
        writer.add(np.broadcast_to(colours, (200, 16, 16, 3)))
    errors = demoreel.open(path)[0]["obs"] - colours.astype(float)
    assert abs(errors.mean((0, 1, 2))).max() < 0.2


def test_the_journal_holds_packets_and_a_copy_of_it_recovers_every_step(path, tmp_path):
    frames = np.stack([scene(step, 120, 160) for step in range(30)])
    with demoreel.Writer(path, frames="video") as writer, writer.episode() as episode:
        for frame in frames:
            episode.step(frame, 0)
        (waiting,) = shutil.copytree(path, tmp_path / "copy").glob("journal/*/*/obs.chunks")
        assert waiting.stat().st_size < frames.nbytes / 20
    demoreel.recover(tmp_path / "copy")
    recovered, whole = (demoreel.open(store)[0]["obs"] for store in (tmp_path / "copy", path))
    np.testing.assert_array_equal(recovered, whole)
    assert abs(whole - frames.astype(int)).mean((1, 2, 3)).max() < 6


@pytest.mark.parametrize(("free", "warnings"), [(10**9, 1), (10**12, 0)])
def test_a_recording_says_once_that_the_disk_will_not_last(
    path, monkeypatch, caplog, free, warnings
):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=free))
    noise = np.random.default_rng(0).integers(256, size=(9, 100, 100, 3), dtype=np.uint8)
    with demoreel.Writer(path, fps=30) as writer:
        for _ in range(2):
            with writer.episode() as episode:
                for frame in noise:
                    episode.step(frame, 0)
    assert caplog.text.count("takes 3.26 GB an hour. The disk has 1 GB free") == warnings
    assert caplog.text.count("--frames video") == warnings
