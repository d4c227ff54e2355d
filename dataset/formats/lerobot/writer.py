"""LeRobot's dataset format, in versions 3.0 and 2.1."""

import json
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from demoreel.dataset.formats.exporting.card import held_out_apart, write_card
from demoreel.dataset.formats.exporting.job import ExportJob, folder_of
from demoreel.dataset.formats.exporting.labelled import keep_labelled
from demoreel.dataset.formats.exporting.manifest import write_facts, write_manifest
from demoreel.dataset.formats.exporting.mp4_file import frame_rate
from demoreel.dataset.formats.exporting.parts import by_split
from demoreel.dataset.formats.lerobot.features import ExportFeatures
from demoreel.dataset.formats.lerobot.files import (
    EXACT_SECONDS,
    episodes_in,
    number_tasks,
    write_part,
)
from demoreel.dataset.formats.lerobot.layouts import FILES_IN_A_CHUNK, VERSIONS
from demoreel.dataset.formats.lerobot.statistics import Tally
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.rates import ALIKE_RATES

_EXAMPLE = """\
from lerobot.datasets.lerobot_dataset import LeRobotDataset

data = LeRobotDataset("local/demonstrations", root={name!r})
frame = data[0]
"""
_LAYOUT = (
    "This is LeRobot's format {version}. `action` is the label. Steps that have none are left out, "
    "and each stretch of labelled steps is an episode. `observation.state` joins the small "
    "observations. Absent controls are 0, and absent actions -1."
)


def write(
    job: ExportJob, lerobot_version: str = "v3.0", fps: float | None = None, images: bool = False
) -> None:
    version = f"v{str(lerobot_version).removeprefix('v')}"
    if version not in VERSIONS:
        raise InputError(f"LeRobot has no version {version!r} here. {choices('', VERSIONS)}")
    rate = _frame_rate(job, fps)
    longest = max(int(EXACT_SECONDS * rate), 1)
    if (job.store.lengths > longest).any():
        job.notes.append(
            f"Episodes were cut after {EXACT_SECONDS:,} s, where LeRobot's float32 times become "
            "too coarse to find a frame."
        )
    keep_labelled(job, "LeRobot", longest)
    features = ExportFeatures(job.store, job.columns, rate, not images)
    features.plan_copies(job.store)
    tasks = number_tasks(job)
    write_one = partial(write_part, features, tasks, VERSIONS[version].SHARES_FILES)
    for own, folders in by_split(job, write_one):
        _join(own, folders, version, features, list(tasks))
    _describe(job, version, features)


def _frame_rate(job: ExportJob, fps: float | None) -> Fraction:
    rates = job.store._rates()
    known = np.unique(rates[~np.isnan(rates)])
    if fps is None and len(known) > 1 and known[-1] > known[0] * (1 + ALIKE_RATES):
        raise InputError(
            "A LeRobot dataset has one frame rate, but these episodes have "
            f"{' and '.join(f'{rate:g}' for rate in known)} steps a second. "
            "Export them apart, as by a filter on fps, or give fps."
        )
    rate = frame_rate(job.store[int(np.isnan(rates).argmin())], fps)
    if fps is None and not len(known):
        job.notes.append(f"The store has no frame rate, so {rate} was written. fps gives another.")
    return rate


def _join(
    job: ExportJob, parts: Iterator[Path], version: str, features: ExportFeatures, tasks: list[str]
) -> None:
    """Make a dataset of one split's parts."""
    tally = Tally(features)
    with VERSIONS[version](job, features) as layout:
        for folder in parts:
            tally.add_saved(folder)
            for episode in episodes_in(folder):
                layout.add(folder, episode)
        info = _info(job, version, features, len(tasks)) | layout.finish(tasks)
    for name, content in {"info": info, "stats": tally.result()}.items():
        job.path(f"meta/{name}.json").write_text(json.dumps(content, indent=4) + "\n")


def _info(job: ExportJob, version: str, features: ExportFeatures, tasks: int) -> dict[str, Any]:
    return {
        "codebase_version": version,
        "robot_type": _robot_type(job),
        "total_episodes": len(job.store),
        "total_frames": int(job.store.lengths.sum()),
        "total_tasks": tasks,
        "chunks_size": FILES_IN_A_CHUNK,
        "fps": features.fps,
        "splits": {split: f"0:{len(view)}" for split, view in job.splits.items()},
        "data_path": VERSIONS[version].DATA,
        "video_path": VERSIONS[version].VIDEO if features.videos else None,
        "features": features.described(),
    }


def _robot_type(job: ExportJob) -> str | None:
    """Return the robot type that every episode's metadata names, or None if they differ."""
    first, *others = (own.get("robot_type") for own in job.store.facts("metadata"))
    return first if isinstance(first, str) and all(first == other for other in others) else None


def _describe(job: ExportJob, version: str, features: ExportFeatures) -> None:
    write_facts(job)
    sources = {column.name: key for key, column in (features.cameras | features.kept).items()}
    write_manifest(job, lerobot_version=version, columns=sources)
    files = [{"split": s, "path": f"{folder_of(s)}data/*/*.parquet"} for s in job.splits]
    header = {
        "tags": ["LeRobot"],
        "configs": [{"config_name": "default", "data_files": files}],
    }
    example = _EXAMPLE.format(
        name=f"{job.target.name}/{folder_of(next(iter(job.splits)))}".rstrip("/")
    )
    cameras = [features.columns[key] for key in features.cameras]
    layout = _LAYOUT.format(version=version) + held_out_apart(job)
    write_card(job, header, example, layout, features.columns, cameras)
