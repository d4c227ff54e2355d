"""The exact codec of large pictures."""

import numpy as np
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st

import demoreel
from demoreel.dataset.frames import coder_for, predicted
from demoreel.dataset.storage.checksums import CorruptError, with_checksum
from plain_reader_frames import decoded

SHAPES = [
    (33, 70, 3),
    (3, 20, 37),
    (2, 9, 40, 3),
    (17, 19),
    (9, 11, 4),
    (5, 6, 7),
    (1, 1, 3),
    (99,),
]
TYPES = ["uint8", "uint16", "int16", "float16", "float32", "float64", "bool"]


def scene(shape=(300, 400, 3), dtype="uint8", top=200, seed=0):
    """Smooth, with a little noise, as a camera's picture is."""
    waves = sum(np.sin(axis / 40) for axis in np.indices(shape, sparse=True)) / len(shape)
    return ((waves + 1) / 2 * top + np.random.default_rng(seed).random(shape) * 2).astype(dtype)


def written(path, seen, **options):
    with demoreel.Writer(path, **options) as writer:
        writer.add(seen)
    return demoreel.open(path)


def chunk_bytes(path):
    return sum(file.stat().st_size for file in path.glob("shards/*/arrays.zarr/*/c.*"))


@pytest.mark.slow
@given(st.sampled_from(SHAPES), st.sampled_from(TYPES), st.booleans(), st.integers(0, 99))
def test_any_bits_come_back_and_the_format_page_reads_them(shape, dtype, predicts, seed):
    noise = np.random.default_rng(seed).bytes(np.prod(shape) * np.dtype(dtype).itemsize)
    frame = np.frombuffer(noise, dtype).reshape(shape)
    frame = frame.view("u1") > 99 if dtype == "bool" else frame
    coder, out = coder_for(demoreel.frame_codec("predicted"), shape), np.empty_like(frame)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(predicted, "_gains_by_prediction", lambda sheet: predicts)
        (chunk,) = coder.encode([frame])
    coder.decode(with_checksum(chunk), 0, out)
    assert chunk[0] == predicts
    assert (
        out.tobytes() == decoded(chunk, "predicted", dtype, shape)[0].tobytes() == frame.tobytes()
    )


@pytest.mark.parametrize(
    "frame", [scene(), scene((300, 400), "uint16", 5000), scene((300, 400), "float32", 9000)]
)
def test_it_is_the_default_for_large_pictures_and_beats_lz4(tmp_path, frame):
    frames = np.stack([frame, frame[::-1]])
    (episode,) = written(tmp_path / "default", frames)
    written(tmp_path / "lz4", frames, frames="lz4")
    assert chunk_bytes(tmp_path / "default") < 0.7 * chunk_bytes(tmp_path / "lz4")
    np.testing.assert_array_equal(episode["obs"], frames)
    for name in ("default", "lz4"):
        (group,) = (tmp_path / name).glob("shards/*/arrays.zarr")
        np.testing.assert_array_equal(zarr.open_group(group, mode="r")["obs"][:2], frames)


def test_small_pictures_stay_in_lz4_and_a_lossy_store_predicts_its_depth(path):
    seen = {
        "rgb": scene()[None],
        "depth": scene((1, 300, 400), "uint16"),
        "mask": scene((1, 64, 64)),
    }
    codecs = written(path, seen, frames="jpeg").spec.framed
    assert [codec.name for codec in codecs.values()] == ["jpeg", "predicted", "lossless"]
    assert len(written(path, seen | {"mask": None}, frames=demoreel.frame_codec("jpeg"))) == 2


def test_a_renderers_repeated_texture_is_not_predicted():
    tiles = np.tile(
        np.random.default_rng(0).integers(256, size=(2, 16, 3), dtype="u1"), (90, 20, 1)
    )
    coder = coder_for(demoreel.frame_codec("predicted"), tiles.shape)
    assert [chunk[0] for chunk in coder.encode([tiles, scene(tiles.shape)])] == [0, 1]


def test_a_chunk_of_another_size_is_refused_before_it_is_decoded():
    codec = demoreel.frame_codec("predicted")
    (chunk,) = coder_for(codec, (40, 40, 3)).encode([scene((40, 40, 3))])
    for given_chunk, cause in ((chunk, "wrong size"), (b"\1junk", "does not decompress")):
        with pytest.raises(CorruptError, match=cause):
            coder_for(codec, (8, 8, 3)).decode(with_checksum(given_chunk), 0, scene((8, 8, 3)))
