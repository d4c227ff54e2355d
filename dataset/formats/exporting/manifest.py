"""The files that say, for programs, what an export holds."""

from typing import Any

import msgspec
import pyarrow.parquet as pq

from demoreel.dataset.format import tables
from demoreel.dataset.formats.exporting.contents import MANIFEST
from demoreel.dataset.formats.exporting.job import Job

EPISODES = "episodes.jsonl"
VERSION = 1  # Of the exports' layouts.


def write_manifest(job: Job, **details: Any) -> None:
    """The spaces and the codecs' settings, and the `details` that are the format's own."""
    manifest = {
        "format": job.format,
        "version": VERSION,
        "license": job.asked.license,
        "notes": job.asked.notes,
        "splits": {
            split: {"episodes": len(view), "steps": int(view.lengths.sum())}
            for split, view in job.splits.items()
        },
        **details,
        "spec": job.store.spec,
    }
    job.path(MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def facts_config(job: Job) -> dict[str, Any]:
    """For a format that `datasets` cannot read. It then serves the facts, and not the previews."""
    files = {split: f"episodes/{split}.parquet" for split in job.splits}
    for split, name in files.items():
        pq.write_table(tables.episodes_table(e.record for e in job.splits[split]), job.path(name))
    listed = [{"split": split, "path": name} for split, name in files.items()]
    return {"configs": [{"config_name": "episodes", "default": True, "data_files": listed}]}


def write_facts(job: Job) -> None:
    """A line for each episode, in the order of the export, where a format has no place for them."""
    with job.path(EPISODES).open("xb") as file:
        for split, view in job.splits.items():
            for episode in view:
                facts = (
                    {"total_reward": episode.total_reward}
                    | episode.added_facts
                    | msgspec.structs.asdict(episode.record)
                    | {"split": split}
                )
                file.write(msgspec.json.encode(facts) + b"\n")
