"""Other tools' files, laid out as those tools write them. Each frame shows its own number."""

import io
import json
import pickle

import av
import numpy as np
import pytest

import demoreel

SIZE = (64, 36)
SEGMENT = "lovely-persimmon-angora-02e496ce4abb-20220421-092639"
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"
BARS = np.array([[255] * 3, [191, 191, 0], [0, 191, 191], [0, 191, 0]])
BARS = np.concatenate([BARS, [[191, 0, 191], [191, 0, 0], [64] * 3, [0] * 3]])


def bars(size):
    return np.tile(BARS.astype(np.uint8).repeat(size[0] // 8, 0), (size[1], 1, 1))


def numbered(number, size=SIZE):
    """A bar for each of eight bits, which survives any codec and any scaling."""
    bits = (40 + 160 * (number >> np.arange(8) & 1)).astype(np.uint8).repeat(size[0] // 8)
    return np.tile(bits[:, None], (size[1], 1, 3))


def numbers_in(frames):
    width = frames.shape[2] // 8
    return ((frames[:, 0, width // 2 :: width, 1] > 120) @ (1 << np.arange(8))).tolist()


def mp4(frames, rate=20, **options):
    """With x264's defaults, as the tools use it: B-frames, and no colour tags."""
    file, frames = io.BytesIO(), list(frames)
    with av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", rate, options={"preset": "veryfast", **options})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    return file.getvalue()


def vpt_lines(steps, began=1_650_000_000_000):
    """From what is done in each step: keys, buttons, dx, dy, dwheel, and any open screen."""
    lines, yaw, slot, x, held, clicked = [], 0.0, 2, 640.0, [], []
    for tick, step in enumerate(steps):
        keys = [f"key.keyboard.{key}" for key in step.get("keys", ())]
        buttons, screen = list(step.get("buttons", ())), step.get("screen")
        mouse = {"x": x, "buttons": buttons, "newButtons": [b for b in buttons if b not in clicked]}
        mouse |= {name: float(step.get(name, 0)) for name in ("dx", "dy", "dwheel")}
        new = [key for key in keys if key not in held]
        lines.append(
            {
                "mouse": mouse,
                "keyboard": {"keys": keys, "newKeys": new, "chars": step.get("chars", "")},
                "isGuiOpen": bool(screen),
                "isGuiInventory": screen == "inventory",
                "hotbar": slot,
                "yaw": yaw,
                "pitch": 0.0,
                "xpos": 1.5,
                "ypos": 64.0,
                "zpos": 2.5,
                "tick": tick,
                "milli": began + 50 * tick,
                "stats": {"jump": 4},
            }
        )
        held, clicked = keys, buttons
        x += mouse["dx"] * (2 if screen else 1)
        if not screen:
            yaw += mouse["dx"] * 0.15
            digits = [int(key[-1]) - 1 for key in new if key[-1].isdigit()]
            slot = digits[-1] if digits else (slot - int(mouse["dwheel"])) % 9
    return lines


def turning(count, seed=0):
    moves = np.random.default_rng(seed).integers(1, 60, count).tolist()
    return [{"dx": dx, "keys": ["w"], "chars": "é"} for dx in moves]


def write_vpt(folder, lines, name=SEGMENT, frames=None):
    """Returns the .jsonl."""
    folder.mkdir(parents=True, exist_ok=True)
    frames = map(numbered, range(len(lines))) if frames is None else frames
    (folder / f"{name}.mp4").write_bytes(mp4(frames))
    text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    (folder / f"{name}.jsonl").write_text(text, "utf-8")
    return folder / f"{name}.jsonl"


def write_recording(folder, actions, frames, infos=None, name="episode_0"):
    """As MineStudio's RecordCallback."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.mp4").write_bytes(mp4(map(numbered, range(frames))))
    for kind, values in {"action": actions, "info": infos}.items():
        if values is not None:
            (folder / f"{name}_{kind}.json").write_text(json.dumps(values))
    return folder / f"{name}_action.json"


def write_lmdb(part, episodes, size=8):
    """As MineStudio's ConvertWorker, from the chunks of each episode by its name."""
    import lmdb

    listed = [
        {"episode": name, "episode_idx": index, "num_frames": len(chunks) * size}
        for index, (name, chunks) in enumerate(episodes.items())
    ]
    part.mkdir(parents=True, exist_ok=True)
    with lmdb.open(str(part), map_size=2**26) as database, database.begin(write=True) as entries:
        for index, chunks in enumerate(episodes.values()):
            for at, chunk in enumerate(chunks):
                data = chunk if isinstance(chunk, bytes) else pickle.dumps(chunk)
                entries.put(str((index, at * size)).encode(), data)
        entries.put(b"__chunk_size__", pickle.dumps(size))
        entries.put(b"__chunk_infos__", pickle.dumps(listed))


def cut(file, share=0.5):
    data = file.read_bytes()
    file.write_bytes(data[: int(len(data) * share)])


def imported(source, path, **options):
    """The episodes, of which none may be skipped."""
    assert demoreel.import_episodes(source, path, **options).skipped == []
    return demoreel.open(path)


def refusals(source, path, **options):
    """The lines of an import that could read nothing."""
    with pytest.raises(demoreel.InputError, match="Nothing could be imported") as raised:
        demoreel.import_episodes(source, path, **options)
    return raised.value.report.skipped


def assert_same(found, expected):
    assert [episode.record for episode in found] == [episode.record for episode in expected]
    assert_same_columns(found, expected)


def assert_same_columns(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        for key in theirs.keys():  # noqa: SIM118
            np.testing.assert_array_equal(ours[key], theirs[key], key, strict=True)
