"""Real cameras at their own sizes: importing, random frames beside LeRobot, and recording.

    python benchmarks/cameras.py --robot DATASET --footage CLIPS --peers PYTHON

DATASET is a LeRobot v3.0 dataset with one camera, and CLIPS is a folder of mp4 files.
"""

import argparse
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import av
import google_crc32c
import numpy as np
import torch
from av.video.reformatter import VideoReformatter
from torch.utils.data import DataLoader

import demoreel
from demoreel.dataset.frames import coder_for
from demoreel.dataset.store import reader_of
from harness import (
    Peers,
    Trial,
    batch_size,
    folder_bytes,
    medians,
    print_machine,
    print_table,
    rate_of,
)

BATCH, SMALL = batch_size(1), (224, 224)
COPIES = {
    "lossless": {"frames": "lossless"},
    "lz4": {"frames": "lz4"},
    "jpeg": {"frames": "jpeg"},
    "video": {"frames": "video"},
    "small": {"size": SMALL},
}
CAMERAS, FPS, RECORDED_STEPS = 3, 30, 300


def camera_of(store: demoreel.Store) -> Any:
    return next(column for column in store.spec.with_role("observation") if column.is_image)


def importing(source: Path, folder: Path) -> list[str]:
    """The first import loads the libraries, and the median leaves it out."""
    seconds = []
    for _ in range(6):
        shutil.rmtree(folder / "kept", ignore_errors=True)
        started = time.perf_counter()
        demoreel.import_episodes(source, folder / "kept")
        seconds.append(time.perf_counter() - started)
    played = sum(len(episode) / episode.fps for episode in demoreel.open(folder / "kept"))
    ours, theirs = folder_bytes(folder / "kept"), folder_bytes(source)
    return [
        f"{ours / 1e6:.1f}",
        f"{ours / theirs:.2f}",
        f"{played / statistics.median(seconds):.0f}",
    ]


def our_trial(path: Path, **options: Any) -> Trial:
    store = demoreel.open(path)
    keys = [camera_of(store).name, *["label_controls"] * (not store[0].lacks_actions)]
    data = demoreel.WindowDataset(store, 1, keys, **options)
    loader = DataLoader(data, batch_sampler=demoreel.WindowSampler(data, BATCH, drop_last=True))
    return partial(rate_of, loader, BATCH)


def bare_loop(path: Path) -> Iterator[None]:
    """Read, verify and decode a store's chunks at random, from one file that is open."""
    store, places = demoreel.open(path), []
    camera = camera_of(store)
    with tempfile.TemporaryFile(dir=path.parent, buffering=0) as file:
        for episode in store:
            for frames, chunk in reader_of(episode).groups(camera, len(episode)):
                places += [(len(chunk), file.tell(), frame) for frame in frames]
                file.write(chunk)
        coder = coder_for(store.spec.frames.for_column(camera.name), camera.shape)
        batch, random = np.ones((BATCH, *camera.shape), np.uint8), np.random.default_rng(0)
        while True:
            for at, out in zip(random.integers(len(places), size=BATCH), batch, strict=True):
                size, offset, frame = places[at]
                chunk = os.pread(file.fileno(), size, offset)
                assert google_crc32c.value(chunk) == 0x48674BC7
                coder.decode(chunk, frame, out)
            yield


def bare_decoder(source: Path) -> Iterator[None]:
    """PyAV alone, with the source's packets in memory and a decoder that stays open."""
    wanted = []
    for path in sorted(source.rglob("*.mp4")):
        container = av.open(path)
        stream, key = container.streams.video[0], 0
        stream.codec_context.thread_count = 1
        packets = [packet for packet in container.demux(stream) if packet.size]
        for at, packet in enumerate(packets):
            key = at if packet.is_keyframe else key
            wanted.append((container, stream.codec_context, packets, key, packet.pts))
    converter, random = VideoReformatter(), np.random.default_rng(0)
    while True:
        for at in random.integers(len(wanted), size=BATCH):
            _, decoder, packets, key, time_wanted = wanted[at]
            decoder.flush_buffers()
            frames = (
                frame for packet in (*packets[key:], None) for frame in decoder.decode(packet)
            )
            frame = next(frame for frame in frames if frame.pts >= time_wanted)
            converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
        yield


def as_lerobot(source: Path, folder: Path, peers: Peers) -> dict[str, Path]:
    """The same video as a LeRobot dataset, and the dataset that LeRobot itself makes of it."""
    if (source / "meta").exists():
        return {"same": source, "own": source}
    if not (folder / "own").exists():
        demoreel.export_episodes(folder / "kept", folder / "same", "lerobot")
        peers.ask("encode", sorted(source.glob("*.mp4")), folder / "own")
    return {"same": folder / "same", "own": folder / "own"}


def loading(source: Path, folder: Path, peers: Peers) -> list[list[str]]:
    for name, options in COPIES.items():
        demoreel.convert(folder / "kept", folder / name, **options)
    roots = as_lerobot(source, folder, peers)
    if not (folder / "lance").exists():
        peers.ask("to_lance", roots["own"], folder / "lance")
    trials: dict[Any, Trial] = {
        root: partial(peers.ask, "read", root, root.name == "lance")
        for root in (*roots.values(), folder / "lance")
    }
    trials |= {name: our_trial(folder / name) for name in ("kept", *COPIES)}
    trials["resized"] = our_trial(folder / "jpeg", resize=SMALL)
    bare = {name: bare_loop(folder / name) for name in COPIES} | {"kept": bare_decoder(source)}
    trials |= {("bare", name): partial(rate_of, loop, BATCH) for name, loop in bare.items()}
    rates, frames = medians(trials), demoreel.open(folder / "kept").lengths.sum()

    def row(label: str, key: Any, path: Path, against: str = "own") -> list[str]:
        to_bare = f"{rates[key] / rates['bare', key]:.2f}" if key in bare else ""
        size, ratio = folder_bytes(path) / frames / 1000, rates[key] / rates[roots[against]]
        return [label, f"{size:,.1f}", f"{rates[key]:,.0f}", f"{ratio:.1f}", to_bare]

    same = [row("LeRobot, on the source's video", roots["same"], roots["same"], "same")]
    return [
        *same * (roots["same"] != roots["own"]),
        row("The source's video, kept", "kept", folder / "kept", "same"),
        row("LeRobot", roots["own"], roots["own"]),
        row("lerobot-lancedb", folder / "lance", folder / "lance"),
        *(row(f"`{name}`", name, folder / name) for name in COPIES if name != "small"),
        row("`jpeg`, with `resize`", "resized", folder / "jpeg"),
        row("A copy at 224x224", "small", folder / "small"),
    ]


def recording(frames: np.ndarray, folder: Path, codec: str) -> list[float]:
    """The share of a core, and GB an hour in the store and in the journal."""
    shutil.rmtree(path := folder / "recorded", ignore_errors=True)
    views = [np.roll(frames, camera * len(frames) // CAMERAS, 0) for camera in range(CAMERAS)]
    started = time.process_time()
    with demoreel.Writer(path, fps=FPS, frames=codec) as writer, writer.episode() as episode:
        for step in range(len(frames)):
            episode.step({f"camera{at}": own[step] for at, own in enumerate(views)}, np.zeros(7))
        journal = folder_bytes(path)
    seconds = len(frames) / FPS
    hourly = (size / seconds * 3600 / 1e9 for size in (folder_bytes(path), journal))
    return [(time.process_time() - started) / seconds, *hourly]


def print_recording(folder: Path) -> None:
    store, codecs = demoreel.open(folder / "kept"), ("lossless", "lz4", "jpeg", "video")
    frames = store[0].array(camera_of(store).name, 0, RECORDED_STEPS)
    rounds = [[recording(frames, folder, codec) for codec in codecs] for _ in range(5)]
    rows = [
        [f"`{codec}`", f"{share:.0%}", f"{stored:.1f}", f"{journal:.1f}"]
        for codec, (share, stored, journal) in zip(codecs, np.median(rounds, 0), strict=True)
    ]
    print_table(["Three cameras at 30 Hz", "Share of a core", "GB an hour", "Its journal"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robot", type=Path)
    parser.add_argument("--footage", type=Path)
    parser.add_argument("--peers", help="the Python of an environment that has them")
    parser.add_argument("--keep", type=Path, help="a folder in which the copies last between runs")
    args = parser.parse_args()
    print_machine()
    torch.set_num_threads(1)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # The peers' process inherits this.
    with tempfile.TemporaryDirectory(prefix=".benchmark-", dir=".") as scratch:
        for source in filter(None, (args.robot, args.footage)):
            (folder := (args.keep or Path(scratch)) / source.name).mkdir(
                parents=True, exist_ok=True
            )
            header = ["An import", "MB", "To the source's", "Times real time"]
            print_table(header, [[source.name, *importing(source, folder)]])
            if source == args.robot:
                print_recording(folder)
            if args.peers:
                peers = Peers(args.peers, "camera_peers.py", folder)
                header = ["", "kB a frame", "Frames a second", "To LeRobot", "To a bare loop"]
                print_table(header, loading(source, folder, peers))
                peers.close()


if __name__ == "__main__":
    main()
