"""Writes the files that tell programs what an export holds."""

from typing import Any

import msgspec
import pyarrow.parquet as pq

from demoreel.dataset.format import tables
from demoreel.dataset.formats.exporting.contents import MANIFEST
from demoreel.dataset.formats.exporting.job import ExportJob

EPISODES = "episodes.jsonl"
VERSION = 1  # The version of the exports' layouts.


def write_manifest(job: ExportJob, **details: Any) -> None:
    """Write the manifest: the spaces, the codecs' settings, and the format's own `details`."""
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


def facts_config(job: ExportJob) -> dict[str, Any]:
    """Write the facts as Parquet, and return a card config that points `datasets` to them.

    This is for formats that `datasets` cannot read, where it would otherwise serve the previews.
    """
    files = {split: f"episodes/{split}.parquet" for split in job.splits}
    for split, name in files.items():
        pq.write_table(tables.episodes_table(e.record for e in job.splits[split]), job.path(name))
    listed = [{"split": split, "path": name} for split, name in files.items()]
    return {"configs": [{"config_name": "episodes", "default": True, "data_files": listed}]}


def write_facts(job: ExportJob) -> None:
    """Write a line of facts for each episode, for formats that have no place for facts."""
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
