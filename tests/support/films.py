"""Videos from real encoders, and what FFmpeg's own filters decode them to."""

import json
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

# By name: the encoder, the pixels, and its options. "open" groups lean on the group before.
ENCODINGS = {
    "h264": ("libx264", "yuv420p", {"x264-params": "keyint=12:scenecut=0:bframes=3:b-adapt=0"}),
    "h264 open": (
        "libx264",
        "yuv420p",
        {"x264-params": "keyint=10:scenecut=0:b-adapt=0:open-gop=1"},
    ),
    "hevc open": ("libx265", "yuv420p", {"x265-params": "keyint=12:b-adapt=0:log-level=none"}),
    "hevc 10 bits": (
        "libx265",
        "yuv420p10le",
        {"x265-params": "keyint=12:open-gop=0:log-level=none"},
    ),
    "av1": ("libsvtav1", "yuv420p", {"g": "12", "preset": "12"}),
}


def scene(step, height=64, width=96):
    y, x = np.mgrid[:height, :width]
    waves = [np.sin((x + 3 * step) / 9), np.cos((y - 2 * step) / 7), np.sin((x + y) / 20 + step)]
    return (128 + 110 * np.stack(waves, -1)).astype(np.uint8)


def film(path, count, encoding="h264", **tags):
    # As root, SVT-AV1 gives its caller's thread real-time priority. A server that was started from
    # that thread would inherit it, and starve the machine.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(_film, path, count, encoding, tags).result()


def _film(path, count, encoding, tags):
    encoder, pixels, options = ENCODINGS[encoding]
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as out:
        stream = out.add_stream(encoder, 10, options=options, width=96, height=64, pix_fmt=pixels)
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        for step in range(count):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(scene(step), "rgb24")))
        out.mux(stream.encode())
    return path


def by_ffmpeg(path):
    """By FFmpeg's filters, which must be told where these encoders put the colour samples."""
    with av.open(path) as container:
        frames = list(container.decode(video=0))
    first, graph = frames[0], av.filter.Graph()
    tags = f"colorspace={first.colorspace}:range={first.color_range}:time_base={Fraction(1, 10)}"
    source = f"video_size={first.width}x{first.height}:pix_fmt={first.format.name}:{tags}"
    can_be_told = av.library_versions["libavfilter"] >= (10, 4)  # That is FFmpeg 7.1.
    filters = [
        ("buffer", source),
        ("scale", "flags=bicubic" + ":in_chroma_loc=left" * can_be_told),
        ("format", "rgb24"),
        ("buffersink",),
    ]
    graph.link_nodes(*(graph.add(*each) for each in filters)).configure()
    return np.stack([graph.push(frame) or graph.pull().to_ndarray() for frame in frames])


def shared_video(root, lengths, encoding="h264", **tags):
    """A LeRobot v3.0 dataset whose episodes follow one another in one video. Returns that."""
    key, ends = "observation.images.top", np.cumsum(lengths)
    features = {key: {"dtype": "video"}, "action": {"dtype": "float32", "shape": [1]}}
    paths = {"data_path": "data/chunk-000/0.parquet", "video_path": "videos/0.mp4"}
    episodes = {"episode_index": range(len(lengths)), "length": lengths}
    for kind in ("data", f"videos/{key}"):
        episodes |= {f"{kind}/{name}_index": [0] * len(lengths) for name in ("chunk", "file")}
    episodes[f"videos/{key}/from_timestamp"] = (ends - lengths) / 10
    episodes[f"videos/{key}/to_timestamp"] = ends / 10
    rows = {"episode_index": np.repeat(range(len(lengths)), lengths)}
    tables = {
        "meta/episodes/0.parquet": episodes,
        "meta/tasks.parquet": {"task_index": [0], "task": ["Watch."]},
        paths["data_path"]: rows | {"action": np.arange(ends[-1], dtype=np.float32)},
    }
    for name, columns in tables.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), root / name)
    info = {"codebase_version": "v3.0", "fps": 10, "features": features, **paths}
    (root / "meta/info.json").write_text(json.dumps(info))
    return film(root / paths["video_path"], ends[-1], encoding, **tags)
