"""LeRobot's dataset format, in versions 3.0 and 2.1."""

import json
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from demoreel.dataset.exporters.card import write_card
from demoreel.dataset.exporters.job import Job
from demoreel.dataset.exporters.lerobot.features import Features
from demoreel.dataset.exporters.lerobot.layouts import FILES_IN_A_CHUNK, VERSIONS
from demoreel.dataset.exporters.lerobot.statistics import Stats, Tally
from demoreel.dataset.exporters.lerobot.writing import (
    EXACT_SECONDS,
    episodes_in,
    number_tasks,
    write_part,
)
from demoreel.dataset.exporters.manifest import write_facts, write_manifest
from demoreel.dataset.exporters.mp4_file import frame_rate
from demoreel.dataset.exporters.parts import parts_of, written
from demoreel.schemas.errors import InputError, choices

_EXAMPLE = """\
from lerobot.datasets.lerobot_dataset import LeRobotDataset

data = LeRobotDataset("local/demonstrations", root={name!r}{more})
frame = data[0]
"""
_LAYOUT = (
    "This is LeRobot's format {version}. `action` is the continuous label, or what was executed "
    "where there is none. `observation.state` joins the small observations. "
    "Absent controls are 0, and absent actions -1."
)


def write(
    job: Job, lerobot_version: str = "v3.0", fps: float | None = None, images: bool = False
) -> None:
    version = f"v{str(lerobot_version).removeprefix('v')}"
    if version not in VERSIONS:
        raise InputError(f"LeRobot has no version {version!r} here. {choices('', VERSIONS)}")
    features = Features(job.store.spec, _frame_rate(job, fps), not images)
    tasks, tally, unlabelled = number_tasks(job), Tally(features), 0
    write_one = partial(write_part, features, tasks, VERSIONS[version].SHARES_FILES)
    with VERSIONS[version](job, features) as layout:
        for _, folder in written(job, write_one, parts_of(job)):
            tally.add_saved(folder)
            for episode in episodes_in(folder):
                layout.add(folder, episode)
                unlabelled += episode.unlabelled
        info = _info(job, version, features, len(tasks)) | layout.finish(list(tasks))
    stats = tally.result()
    for name, content in {"info": info, "stats": stats}.items():
        job.path(f"meta/{name}.json").write_text(json.dumps(content, indent=4) + "\n")
    job.notes += _cautions(features, stats, unlabelled)
    _describe(job, version, features)


def _frame_rate(job: Job, fps: float | None) -> Fraction:
    rates = {frame_rate(episode, fps) for episode in job.store}
    if len(rates) > 1:
        raise InputError(
            "A LeRobot dataset has one frame rate, but these episodes have "
            f"{' and '.join(f'{float(rate):g}' for rate in sorted(rates))} steps a second. "
            "Export them apart, as by a filter on ticks_per_step, or give fps."
        )
    (rate,) = rates
    if fps is None and job.store[0].steps_per_second is None:
        job.notes.append(f"The store has no frame rate, so {rate} was written. fps gives another.")
    return rate


def _cautions(features: Features, stats: Stats, unlabelled: int) -> Iterator[str]:
    """What would spoil training without a word."""
    if unlabelled:
        yield (
            f"Steps with no label: {unlabelled:,}. There `action` is the learner's own, and "
            "LeRobot's trainers do not read label_mask."
        )
    if features.spec.keeps_actions:
        yield "Controls cannot say what to craft, so `action` does not. label_actions does."
    if spoilt := [key for key, named in stats.items() if not np.isfinite(named["mean"]).all()]:
        yield f"These hold NaN or infinity, and so do their statistics: {', '.join(spoilt)}."


def _info(job: Job, version: str, features: Features, tasks: int) -> dict[str, Any]:
    edges = pairwise(accumulate(map(len, job.splits.values()), initial=0))
    return {
        "codebase_version": version,
        "robot_type": None,
        "total_episodes": len(job.store),
        "total_frames": int(job.store.lengths.sum()),
        "total_tasks": tasks,
        "chunks_size": FILES_IN_A_CHUNK,
        "fps": features.fps,
        "splits": {split: f"{a}:{b}" for split, (a, b) in zip(job.splits, edges, strict=True)},
        "data_path": VERSIONS[version].DATA,
        "video_path": VERSIONS[version].VIDEO if features.videos else None,
        "features": features.described(),
    }


def _describe(job: Job, version: str, features: Features) -> None:
    more = ""
    if len(job.splits) > 1:
        more += f", episodes=list(range({len(next(iter(job.splits.values())))}))"
        job.notes.append("LeRobot reads all splits as one unless it is given `episodes`.")
    if job.store.lengths.max() / features.fps > EXACT_SECONDS:
        more += f", tolerance_s={0.25 / features.fps:.3g}"
        job.notes.append(
            f"An episode lasts over {EXACT_SECONDS:,} s, where LeRobot's float32 times are coarser "
            "than its default tolerance. Give it tolerance_s, as README.md does."
        )
    write_facts(job)
    sources = {column.name: key for key, column in (features.cameras | features.kept).items()}
    write_manifest(job, lerobot_version=version, columns=sources)
    header = {
        "tags": ["LeRobot"],
        "configs": [{"config_name": "default", "data_files": "data/*/*.parquet"}],
    }
    example = _EXAMPLE.format(name=job.target.name, more=more)
    cameras = [features.columns[key] for key in features.cameras]
    write_card(job, header, example, _LAYOUT.format(version=version), features.columns, cameras)
