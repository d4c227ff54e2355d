"""Writes Hugging Face's layout: Parquet files of steps and of episodes, and a card.

Together with the manifest, the two tables hold every value that the episodes show.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any

import datasets
import msgspec
import numpy as np
import pyarrow as pa

from demoreel.dataset.format import tables
from demoreel.dataset.formats.exporting.card import write_card
from demoreel.dataset.formats.exporting.image_files import pictures_of
from demoreel.dataset.formats.exporting.job import ExportJob, Part
from demoreel.dataset.formats.exporting.manifest import write_manifest
from demoreel.dataset.formats.exporting.parquet import ParquetFile, batch_of, feature_of, schema_of
from demoreel.dataset.formats.exporting.parts import parts_of, written
from demoreel.dataset.formats.exporting.reading import blocks, episodes_of, final_observation
from demoreel.dataset.store import Store
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode

FILE_BYTES = 400 * 2**20

JSON = "large_string"  # The type of a fact that is written as JSON.
_FACT_TYPES = {bool: "bool", int: "int64", float: "float64", str: "string"}
_TABLES = {"steps": "data", "episodes": "episodes"}  # Each table's folder.
_PLACE = (
    Column("episode_id", "text"),
    Column("episode_index", "int64"),
    Column("step", "int64"),
    Column("task", "text"),
)
_EXAMPLE = """\
from datasets import load_dataset

steps = load_dataset({name!r}, split={split!r})  # Or with streaming=True.
episodes = load_dataset({name!r}, "episodes", split={split!r})

first = episodes[0]
rows = steps.select(range(first["first_row"], first["first_row"] + first["length"]))
labelled = rows.filter(lambda mask: mask, input_columns="label_mask")
"""
_LAYOUT = (
    "A row of `steps` holds an observation and what was done after seeing it. A row of `episodes` "
    "holds an episode's facts, its `first_row` in that split of `steps`, and its last "
    "observation, in the columns named `final_*`. Those are null if its source lacked it. "
    "Otherwise an absent number is NaN or -1."
)


def write(job: ExportJob) -> None:
    spec = job.store.spec
    numbers = defaultdict[str, Iterator[int]](count)
    for part, folder in written(job, _write_part, parts_of(job)):
        for table in _TABLES.values():
            stem = f"{table}/{part.split}"
            for path in sorted((folder / table).iterdir()):
                path.rename(job.path(f"{stem}-{next(numbers[stem]):05}.parquet"))
    images = pictures_of(spec)
    write_manifest(job, images=[column.name for column in images])
    write_card(
        job,
        {"configs": [_config(job, table) for table in _TABLES]},
        _EXAMPLE.format(name=f"./{job.target.name}", split=next(iter(job.splits))),
        _LAYOUT,
        {column.name: column for column in (*_PLACE, *job.columns.values())},
        images,
    )


def _write_part(job: ExportJob, part: Part) -> None:
    steps, episodes = _schemas(job)
    batches = (
        batch
        for index, episode in enumerate(job.episodes(part), part.episodes.start)
        for batch in _step_batches(job, episode, index, steps)
    )
    _write_files(job, _TABLES["steps"], batches)
    view = job.splits[part.split]
    first_rows = view.lengths.cumsum() - view.lengths
    batches = (
        _episode_batch(job, episode, index, int(first_rows[index]), episodes)
        for index, episode in enumerate(episodes_of(view, part.episodes), part.episodes.start)
    )
    _write_files(job, _TABLES["episodes"], batches)


def _schemas(job: ExportJob) -> tuple[pa.Schema, pa.Schema]:
    images = pictures_of(job.store.spec)
    features = {
        column: datasets.Image() if column in images else feature_of(column)
        for column in (*_PLACE, *job.columns.values())
    }
    facts = datasets.Features.from_arrow_schema(pa.schema(tables.EPISODE_FIELDS))
    added = {name: datasets.Value(kind) for name, kind in _fact_types(job.store).items()}
    places = dict.fromkeys(("episode_index", "first_row"), datasets.Value("int64"))
    final = {f"final_{c.name}": feature for c, feature in features.items() if c.per_observation}
    # Final values can be null, which Parquet's readers mishandle in lists of a fixed size.
    final |= {k: datasets.List(f.feature) for k, f in final.items() if isinstance(f, datasets.List)}
    steps = {column.name: feature for column, feature in features.items()}
    return schema_of(steps), schema_of({**added, **facts, **places, **final})


def _fact_types(store: Store) -> dict[str, str]:
    """Map each added fact to its type. A fact with no single plain type is written as JSON."""
    found = {"total_reward": "float64"}
    for name in (recipe.name for recipe in store.spec.layers if not recipe.type):
        values = [msgspec.json.decode(text) for text in store._values(name) if text]
        kinds = {type(value) for value in values}
        is_small = kinds != {int} or all(abs(value) < 2**63 for value in values)
        found[name] = _FACT_TYPES.get(kinds.pop(), JSON) if len(kinds) == 1 and is_small else JSON
    return found


def _step_batches(
    job: ExportJob, episode: Episode, index: int, schema: pa.Schema
) -> Iterator[pa.RecordBatch]:
    spec = episode.spec
    for block in blocks(episode, job.columns.values(), pictures_of(spec)):
        rows = len(block.steps)
        place = {
            "episode_id": [episode.id] * rows,
            "episode_index": np.full(rows, index),
            "step": block.steps,
            "task": [episode.task] * rows,
        }
        yield batch_of(schema, place | block.values)


def _episode_batch(
    job: ExportJob, episode: Episode, index: int, first_row: int, schema: pa.Schema
) -> pa.RecordBatch:
    spec = episode.spec
    facts = tables.to_row(episode.record) | {"episode_index": index, "first_row": first_row}
    final = final_observation(
        episode, [c for c in job.columns.values() if c.per_observation], pictures_of(spec)
    )
    added = {"total_reward": episode.total_reward} | episode.added_facts
    for name in ("total_reward", *(recipe.name for recipe in spec.layers if not recipe.type)):
        is_json = name in added and schema.field(name).type == JSON
        facts.setdefault(
            name, msgspec.json.encode(added[name]).decode() if is_json else added.get(name)
        )
    values: dict[str, Any] = {name: [fact] for name, fact in facts.items()}
    return batch_of(schema, values | {f"final_{name}": row for name, row in final.items()})


def _write_files(job: ExportJob, folder: str, batches: Iterator[pa.RecordBatch]) -> None:
    for number, first in zip(count(), batches, strict=False):
        with ParquetFile(job.path(f"{folder}/{number:05}.parquet"), first.schema) as file:
            file.add(first)
            while file.size < FILE_BYTES and (batch := next(batches, None)) is not None:
                file.add(batch)


def _config(job: ExportJob, table: str) -> dict[str, Any]:
    files = [{"split": s, "path": f"{_TABLES[table]}/{s}-*.parquet"} for s in job.splits]
    default = {"default": True} if table == "steps" else {}
    return {"config_name": table, **default, "data_files": files}
