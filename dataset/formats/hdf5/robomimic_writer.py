"""robomimic's HDF5: one file, with a group for each episode and a mask for each split."""

import json
from typing import Any

import numpy as np

from demoreel.dataset.formats.exporting.card import write_card
from demoreel.dataset.formats.exporting.job import ExportJob
from demoreel.dataset.formats.exporting.labelled import keep_labelled
from demoreel.dataset.formats.exporting.manifest import facts_config, write_facts, write_manifest
from demoreel.dataset.formats.exporting.names import plain_names
from demoreel.dataset.formats.exporting.reading import blocks, episodes_of
from demoreel.dataset.formats.importing.files.hdf5 import h5py  # type: ignore[attr-defined]
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError
from demoreel.schemas.pictures import channels_last

_FILE = "demo.hdf5"
_MASKS = {"train": "train", "validation": "valid", "test": "test"}
_GYM = 2  # robomimic's type number for an env that is not from robosuite.
_EXAMPLE = """\
from robomimic.utils.dataset import SequenceDataset

data = SequenceDataset({path!r}, obs_keys={keys!r}, dataset_keys=["actions"], load_next_obs=False)
"""
_LAYOUT = (
    "This is robomimic's format. `actions` are the labels, joined and not scaled. Steps that have "
    "none are left out, and each stretch of labelled steps is an episode. `mask/` has the splits."
)


def write(job: ExportJob) -> None:
    spec = job.store.spec
    actions = [c for c in spec.controls_of("label") if c.is_numeric]
    if not actions:
        raise InputError("robomimic needs actions that are numbers. Use the hf format.")
    keep_labelled(job, "robomimic")
    seen = {leaf: spec.columns[leaf.column("obs")] for leaf in spec.observation_leaves}
    seen = {leaf: c for leaf, c in seen.items() if c.is_numeric and c.name in job.columns}
    observed = dict(
        zip(plain_names(leaf.name or "flat" for leaf in seen), seen.values(), strict=True)
    )
    layers = [c for c in job.columns.values() if c.role == "layer" and c.is_numeric]
    others = {c.name: c for c in layers if c.name not in ("obs", "next_obs", "dones")}
    has_next = all(e.observation_count > len(e) for e in episodes_of(job.store))
    if not has_next:
        job.notes.append("Some episodes lack their final observation, so there is no next_obs.")
    with job.path(_FILE).open("w+b") as raw, h5py.File(raw, "w") as file:
        data = file.create_group("data")
        data.attrs.update(
            total=job.store.lengths.sum(), env_args=json.dumps(_env_args(job.store[0]))
        )
        for split, view in job.splits.items():
            names = [f"demo_{number}" for number in range(len(data), len(data) + len(view))]
            file[f"mask/{_MASKS[split]}"] = np.array(names, "S")
            for name, episode in zip(names, episodes_of(view), strict=True):
                group = data.create_group(name)
                _write_steps(group, episode, actions)
                for key, column in observed.items():
                    _write_column(group, f"obs/{key}", episode, column)
                    if has_next:
                        _write_column(group, f"next_obs/{key}", episode, column, first=1)
                for key, column in others.items():
                    _write_column(group, key, episode, column)
                next(job.ticks, None)
    places = {f"obs/{key}": column for key, column in observed.items()} | others
    write_facts(job)
    write_manifest(job, columns={column.name: place for place, column in places.items()})
    example = _EXAMPLE.format(path=f"{job.target.name}/{_FILE}", keys=list(observed))
    write_card(job, facts_config(job), example, _LAYOUT, places)


def _write_steps(group: Any, episode: Episode, actions: list[Column]) -> None:
    labels = [episode[column.name].reshape(len(episode), -1) for column in actions]
    group["actions"] = np.concatenate(labels, axis=1)
    group["rewards"] = np.where(episode.present("rewards"), episode["rewards"], 0)
    group["dones"] = episode["terminated"].astype(np.int64)
    group.attrs.update(num_samples=len(episode), episode_id=episode.id)
    if episode.task:
        group.attrs["ep_meta"] = json.dumps({"lang": episode.task})
    if episode.success is not None:
        group.attrs["success"] = episode.success


def _write_column(group: Any, place: str, episode: Episode, column: Column, first: int = 0) -> None:
    """Write a column. robomimic wants channels last, and each scalar as a vector of length 1."""
    array = None
    for block in blocks(episode, [column], rows=first + len(episode), first=first):
        values = block.values[column.name]
        values = np.stack([*map(channels_last, values)]) if column.is_image else values
        values = values.reshape(len(values), *(values.shape[1:] or (1,)))
        if array is None:
            packed = {"chunks": values[:1].shape, "compression": "gzip", "compression_opts": 1}
            shape = (len(episode), *values.shape[1:])
            array = group.create_dataset(
                place, shape, column.dtype, **packed if column.is_frame else {}
            )
        array[block.steps[0] - first : block.steps[-1] + 1 - first] = values


def _env_args(episode: Episode) -> dict[str, Any]:
    """Return the `env_args` that the episode was imported with, or else describe its env."""
    own = episode.record.metadata.get("env_args")
    if episode.imported_from == "robomimic" and isinstance(own, dict) and own:
        return own
    rate = {"control_freq": episode.fps} if episode.fps else {}
    return {"env_name": episode.env_id or "", "type": _GYM, "env_kwargs": rate}
