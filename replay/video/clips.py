"""The `mp4` export: a video of each episode, with its steps in a JSON Lines file beside it."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import msgspec

from demoreel.dataset.formats.exporting.job import ExportJob, Part
from demoreel.dataset.formats.exporting.manifest import write_facts, write_manifest
from demoreel.dataset.formats.exporting.mp4_file import frame_rate
from demoreel.dataset.formats.exporting.names import plain_names
from demoreel.dataset.formats.exporting.parts import gather, parts_of
from demoreel.dataset.formats.exporting.reading import blocks
from demoreel.replay.video.writing import cameras_of, film
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode


def write(job: ExportJob, fps: float | None = None, plain: bool = False) -> None:
    cameras = cameras_of(job.store.spec)
    ends = [f".{name}.mp4" for name in plain_names(cameras)] if len(cameras) > 1 else [".mp4"]
    videos = dict(zip(cameras, ends, strict=True))
    gather(job, partial(_write_part, videos, fps, plain), parts_of(job))
    write_facts(job)
    write_manifest(job, videos=videos)


def _write_part(
    videos: dict[str, str], fps: float | None, plain: bool, job: ExportJob, part: Part
) -> None:
    for episode in job.episodes(part):
        stem = f"{part.split}/{episode.id}" if len(job.splits) > 1 else episode.id
        has_overlay = episode.captions or episode.labelling_model
        for key, end in videos.items():
            is_plain = plain or (episode.lacks_actions and not has_overlay)
            film(episode, key, job.path(stem + end), frame_rate(episode, fps), is_plain)
        _write_steps(episode, job.columns.values(), job.path(f"{stem}.jsonl"))


def _write_steps(episode: Episode, columns: Iterable[Column], path: Path) -> None:
    """Write a line of JSON for each step. Line t is what was done after seeing frame t."""
    stepped = [c for c in columns if not (c.per_observation or c.is_frame or c.type == "json")]
    with path.open("xb") as file:
        for block in blocks(episode, stepped):
            values = {"step": block.steps.tolist()}
            values |= {name: rows.tolist() for name, rows in block.values.items()}
            rows = [
                dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)
            ]
            file.write(msgspec.json.Encoder().encode_lines(rows))
