"""Importing VPT-sized video, against the least that any importer must do.

python benchmarks/importing.py --footage FOOTAGE [--lines SEGMENT.jsonl]

FOOTAGE is a folder of 640x360 mp4 clips. Each becomes a segment, with the lines of a real VPT
segment in a loop, or without one, with made-up lines of the same size.
"""

import argparse
import json
import resource
import shutil
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

import demoreel
from demoreel.dataset.frames import coder_for
from harness import in_new_process, print_machine, print_table

CASES = [((128, 128), codec) for codec in ("lossless", "jpeg", "video")] + [((640, 360), "jpeg")]
ROUNDS = 3
MADE_UP = {
    "mouse": {"x": 640.0, "y": 360.0, "dx": 0.0, "dy": 3.0, "buttons": [0], "newButtons": []},
    "keyboard": {"keys": ["key.keyboard.w"], "newKeys": [], "chars": ""},
    "isGuiOpen": False,
    "hotbar": 2,
    "yaw": -186.6,
    "pitch": -50.6,
    "inventory": [{"type": "cobblestone", "quantity": count} for count in range(16)],
    "stats": {f"minecraft.mine_block:minecraft.block_{n}": n for n in range(60)},
}


def write_segment(stem: Path, clip: Path, repeats: int, lines: list[Any], began: int) -> None:
    """The clip's own packets, that many times over."""
    frames = 0
    with av.open(stem.with_suffix(".mp4"), "w") as target:
        for _ in range(repeats):
            with av.open(clip) as source:
                own = source.streams.video[0]
                stream = target.streams[0] if frames else target.add_stream_from_template(own)
                shift = frames * own.duration // own.frames
                for packet in (packet for packet in source.demux(own) if packet.size):
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    target.mux(packet)
                    frames += 1
    with stem.with_suffix(".jsonl").open("w") as file:
        for tick, line in enumerate(islice(cycle(lines), frames)):
            print(json.dumps(line | {"tick": tick, "milli": began + 50 * tick}), file=file)


def write_source(folder: Path, clips: list[Path], repeats: int, lines: list[Any]) -> Path:
    folder.mkdir()
    for index, clip in enumerate(clips):
        write_segment(folder / f"segment-{index}", clip, repeats, lines, index)
    return folder


def bare(source: Path, size: tuple[int, int], frames: str) -> None:
    """Decodes, scales and encodes as the importer does, and keeps nothing."""
    coder = coder_for(demoreel.frame_codec(frames), (*size[::-1], 3))
    for path in source.glob("*.mp4"):
        with av.open(path) as container:
            scaler = VideoReformatter()
            scaled = (
                scaler.reformat(frame, *size, "rgb24", interpolation="AREA").to_ndarray()
                for frame in container.decode(video=0)
            )
            for _ in coder.encode(scaled):
                pass


def imported(source: Path, size: tuple[int, int], frames: str) -> None:
    with tempfile.TemporaryDirectory(dir=source.parent) as store:
        report = demoreel.import_episodes(source, store, size=size, frames=frames)
        assert not report.skipped, report


def seconds(job: Any, *arguments: Any) -> tuple[float, float]:
    """On the clock, and of the processor in all threads."""
    clock, processor = time.perf_counter(), time.process_time()
    job(*arguments)
    return time.perf_counter() - clock, time.process_time() - processor


def compare(source: Path, count: int, size: tuple[int, int], frames: str) -> list[str]:
    rounds = [
        [seconds(job, source, size, frames) for job in (bare, imported)] for _ in range(ROUNDS)
    ]
    least, ours = np.median(rounds, axis=0)
    rates = (f"{count / clock:,.0f}" for clock, _ in (least, ours))
    return ["{}x{}".format(*size), f"`{frames}`", *rates, *(f"{r:.0%}" for r in least / ours)]


def cost(warm_up: Path, source: Path) -> tuple[float, float, float]:
    """Both kinds of seconds, and the process's peak in MB."""
    imported(warm_up, (128, 128), "jpeg")
    taken = seconds(imported, source, (128, 128), "jpeg")
    return *taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def frames_in(source: Path) -> int:
    return sum(path.read_bytes().count(b"\n") for path in source.glob("*.jsonl"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--footage", type=Path, required=True)
    parser.add_argument("--lines", type=Path)
    given = parser.parse_args()
    if not (clips := sorted(given.footage.glob("*.mp4"))):
        raise SystemExit(
            f"There is no .mp4 file in {given.footage}. Give a folder of game footage."
        )
    lines = [*map(json.loads, given.lines.read_text().splitlines())] if given.lines else [MADE_UP]
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small = write_source(folder / "small", clips[:1], 1, lines)
        sources = {
            "One segment": write_source(folder / "one", clips[:1], 10, lines),
            "Ten of them": write_source(folder / "ten", clips[:1] * 10, 10, lines),
            "One, ten times as long": write_source(folder / "long", clips[:1], 100, lines),
        }
        costs = {name: in_new_process(cost, small, source) for name, source in sources.items()}
        rows = (
            [name, f"{frames_in(sources[name]):,}", *(f"{value:.1f}" for value in values)]
            for name, values in costs.items()
        )
        print_table(["Source", "Frames", "Seconds", "Of the processor", "Peak MB"], rows)
        for source in sources.values():
            shutil.rmtree(source)
        source = write_source(folder / "all", clips, 1, lines)
        imported(small, *CASES[0])
        header = ["Size", "Codec", "Bare, frames a second", "Import", "Ratio", "By processor time"]
        print_table(header, [compare(source, frames_in(source), *case) for case in CASES])


if __name__ == "__main__":
    main()
