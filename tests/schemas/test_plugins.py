"""Another package's format, frame codec and action codec, installed as packages are."""

import textwrap

import numpy as np
import pytest

import demoreel
import machine
from machine import PROJECT, python, run_process

FILES = {
    "tiny-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
    "tiny-1.dist-info/entry_points.txt": """
        [demoreel.formats]
        tiny = tiny:FORMAT
        [demoreel.frame_codecs]
        tiny = tiny:DEFLATE
        [demoreel.action_codecs]
        sign = tiny:Sign
    """,
    "tiny.py": """
        import zlib
        import numpy as np
        from demoreel.schemas import ActionCodec, Format, FrameCoder

        FORMAT = Format(name="tiny", reader="tiny", writer="tiny")
        DEFLATE = FrameCoder(name="deflate", coder="tiny:Deflate", is_exact=True)

        def find(folder):
            return [path for path in folder.paths if path.suffix == ".tiny"]

        def read(path, writer):
            with np.load(path) as file:
                writer.add({"front": file["front"]}, file["actions"])

        def write(export):
            for episode in export.store:
                with export.path(f"{episode.id}.tiny").open("wb") as file:
                    np.savez(file, front=episode["obs_front"], actions=episode["actions"])

        class Deflate:
            def __init__(self, codec, shape):
                pass

            def encode(self, frames):
                return (zlib.compress(frame.tobytes()) for frame in frames)

            def decode(self, chunk, frame, out):
                out.flat = np.frombuffer(zlib.decompress(chunk[:-4]), out.dtype)

        class Sign(ActionCodec, frozen=True, tag="sign"):
            @property
            def nvec(self):
                return np.array([3, 3])

            def encode(self, controls):
                return np.sign(controls).astype(np.int64) + 1

            def decode(self, actions):
                return np.asarray(actions, np.float32) - 1
    """,
}
FRONT = np.random.default_rng(0).integers(256, size=(3, 16, 16, 3), dtype=np.uint8)
ACTIONS = np.array([[0.5, -2], [0, 1]], np.float32)
WITH_IT = """
import demoreel, glob, zarr
episode = demoreel.open("store")[0]
batch = demoreel.WindowDataset("store", window=2)[0]
assert batch["label_actions"].tolist() == [[2, 0], [1, 2]]
assert (batch["obs_front"].numpy() == episode["obs_front"][:2]).all()
stock = zarr.open_group(*glob.glob("store/shards/*/arrays.zarr"), mode="r")
assert (stock["obs_front"][:] == episode["obs_front"]).all()
demoreel.export_episodes("store", "out", "tiny")
"""


@pytest.mark.processes
@pytest.mark.processes
def test_they_work_as_ours_do_and_without_them_only_their_columns_are_lost(
    path, tmp_path, monkeypatch
):
    for name, text in FILES.items():
        (file := tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text))
    monkeypatch.setitem(
        machine.ENVIRONMENT, "PYTHONPATH", f"{machine.IMPORTED_FROM}:{tmp_path}/site"
    )
    (tmp_path / "source").mkdir()
    with (tmp_path / "source/one.tiny").open("wb") as file:
        np.savez(file, front=FRONT, actions=ACTIONS)
    codecs = ("--frames", "deflate", "--action-codec", "sign")
    run_process("import", "source", "store", *codecs, cwd=tmp_path)
    python(WITH_IT, cwd=tmp_path)
    with np.load(*(tmp_path / "out").glob("*.tiny")) as file:
        np.testing.assert_array_equal(file["front"], FRONT)

    (episode,) = demoreel.open(path)  # This process lacks the package.
    assert episode.imported_from == "tiny"
    np.testing.assert_array_equal(episode["label_controls"], ACTIONS)
    for column, codec in {"obs_front": "deflate", "label_actions": "sign"}.items():
        with pytest.raises(KeyError, match=f"'{codec}' is not installed"):
            episode[column]
    assert demoreel.check(path).ok
    demoreel.Curator(path).tag(episode, "kept")
    python(WITH_IT.replace('"out"', '"again"'), cwd=tmp_path)


def test_a_codec_that_is_not_installed_is_refused_before_it_spoils_a_store(path):
    class Own(demoreel.schemas.ActionCodec, frozen=True):
        pass

    with pytest.raises(demoreel.InputError, match="entry point"):
        demoreel.Writer(path, action_codec=Own()).add(FRONT, ACTIONS)
    assert not path.exists()


def test_the_core_does_not_name_minecraft():
    folders = (PROJECT / name for name in ("schemas", "dataset", "collect", "replay"))
    files = [file for folder in folders for file in folder.rglob("*.py")]
    core = [file for file in files if file.parent != PROJECT / "dataset/formats/minecraft"]
    assert len(files) > len(core) > 100
    assert [file for file in core if "minecraft" in file.read_text().lower()] == []
