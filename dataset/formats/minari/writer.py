"""Writes Minari's HDF5 layout.

Minari writes the dataset's metadata. Its own writer needs each whole episode in memory, so this
module writes the arrays, a block at a time.
"""

import os
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from demoreel.dataset.format.families import SOURCE_ID
from demoreel.dataset.format.root import resolve_folder
from demoreel.dataset.formats.exporting.card import held_out_apart, write_card
from demoreel.dataset.formats.exporting.job import ExportJob, Part, folder_of
from demoreel.dataset.formats.exporting.manifest import facts_config, write_facts, write_manifest
from demoreel.dataset.formats.exporting.names import plain_names
from demoreel.dataset.formats.exporting.parts import by_split
from demoreel.dataset.formats.exporting.players import players_of
from demoreel.dataset.formats.exporting.reading import blocks
from demoreel.dataset.store import Store
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, some_of
from demoreel.schemas.leaves import leaves
from demoreel.schemas.plain import from_plain, is_whole
from demoreel.schemas.spaces import Dict, Space, Tuple

try:
    import h5py
    import minari
    from minari.dataset.minari_storage import MinariStorage
except ImportError as error:
    raise InputError(
        f"Exporting to Minari needs the package {error.name}. "
        "Install it with: pip install 'minari[hdf5]>=0.5.4'"
    ) from error

_OWN_PLACES = {"rewards": "rewards", "terminated": "terminations", "truncated": "truncations"}
_DATA = "data/main_data.hdf5"
_CHUNK_BYTES = 2**18
_EXAMPLE = """\
import minari

data = minari.MinariDataset({path!r})
for episode in data.iterate_episodes():
    is_label = episode.infos["label_mask"][:-1]
"""
_LAYOUT = (
    "An episode of T steps has T + 1 `observations` and `infos`. Row t of `infos` holds what came "
    "with observation t and what was done after seeing it, so the last row has no controls. "
    "An absent number is NaN or -1. `datasets` cannot read Minari's file, so it serves the facts "
    "of the episodes."
)

Keys = tuple[str | int, ...]


def write(job: ExportJob) -> None:
    _keep_transitions(job)
    if None in job.store.facts("total_reward"):
        job.notes.append("Minari needs rewards, so those that are unknown were written as 0.")
    spec = job.store.spec
    omitted = {leaf.path for leaf in spec.omitted}
    spaces = _fitted(spec.observation_space, omitted), _fitted(spec.action_space)
    places = _places(job, *spaces)
    groups = [*_groups(spaces[0], "observations"), *_groups(spaces[1], "actions")]
    for own, parts in by_split(job, partial(_write_part, groups, places)):
        _write_dataset(own, spaces, parts)
    write_facts(job)
    write_manifest(job, columns=places)
    example = _EXAMPLE.format(path=f"{job.target.name}/{folder_of(next(iter(job.splits)))}data")
    write_card(
        job,
        facts_config(job),
        example,
        _LAYOUT + held_out_apart(job),
        {p: spec.column(name) for name, p in places.items()},
    )


def _write_dataset(job: ExportJob, spaces: tuple[Space, Space], parts: Iterator[Path]) -> None:
    """Write one split as a dataset. Minari's readers know no splits, and would train on all."""
    storage = MinariStorage.new(
        job.path("data"),
        *(space.to_gym() for space in spaces),
        _env_spec(job.store),
        jpeg_encoding=False,
    )
    _join((folder / _DATA for folder in parts), job.path(_DATA))
    storage.update_metadata(
        {
            "dataset_id": _dataset_id(job.target / folder_of(*job.splits)),
            "minari_version": minari.__version__,
            "total_episodes": len(job.store),
            "total_steps": int(job.store.lengths.sum()),
            "dataset_size": storage.get_size(),
            "algorithm_name": ", ".join(players_of(job.store).kinds),
            "description": "Exported by demoreel. README.md says who or what played.",
        }
    )


def _write_part(groups: list[str], places: dict[str, str], job: ExportJob, part: Part) -> None:
    with _opened(job.path(_DATA), "w") as file:
        for index, episode in enumerate(job.episodes(part), job.before(part)[0]):
            group = file.create_group(f"episode_{index}")
            for name in groups:
                group.require_group(name)
            for name, place in places.items():
                _write_column(group, place, episode, episode.spec.column(name))
            # Minari's readers find an episode's end by these flags. After a trim or a stop, both
            # are false.
            if not group["terminations"][-1]:
                group["truncations"][-1] = True
            group.attrs.update(_attributes(episode, index, part.split))


def _join(parts: Iterator[Path], target: Path) -> None:
    """Join the parts into the one file that Minari wants. HDF5 copies chunks without decoding."""
    next(parts).replace(target)
    with _opened(target, "r+") as whole:
        for path in parts:
            with _opened(path, "r") as part:
                for name in part:
                    part.copy(name, whole)


@contextmanager
def _opened(path: Path, mode: str) -> Iterator[Any]:
    # With a Python file object, a full disk raises the usual OSError.
    with path.open("w+b" if mode == "w" else "r+b") as raw, h5py.File(raw, mode) as file:
        yield file


def _keep_transitions(job: ExportJob) -> None:
    """Cut off any last step whose next observation is unknown, which Minari cannot hold."""
    if plain := [e.id for e in job.store.where("lacks_actions") if not _has_model_actions(e)]:
        raise InputError(
            f"Minari needs actions, and some episodes have none: {some_of(plain)}. Leave them out "
            "with the filter 'not lacks_actions', or use the hf format."
        )
    lengths = np.array([len(episode.transitions) for episode in job.store])
    if not lengths.any():
        raise InputError("No step here has its next observation, as Minari needs. Use hf instead.")
    if lost := int((job.store.lengths - lengths).sum()):
        job.notes.append(
            f"Minari needs each episode's final observation. Those that lack it ({lost:,}) end a "
            "step early."
        )
        if emptied := [job.store[int(at)].id for at in np.flatnonzero(lengths == 0)]:
            job.notes.append(
                f"These had only that step, so they were left out: {some_of(emptied)}."
            )
        job.cut(lambda episode: filter(None, [range(len(episode.transitions))]))


def _has_model_actions(episode: Episode) -> bool:
    """Say whether a model has labelled every transition, in a form that fits the env's space."""
    spec = episode.spec
    fits = spec.controls_are_actions or spec.kept_codec or spec.space_codec
    return bool(fits and episode.labelling_model and episode.transitions["label_mask"].all())


def _fitted(space: Space, omitted: Container[Keys] = (), path: Keys = ()) -> Space:
    """Remove a space's leaves that are not stored, and make its keys valid HDF5 names."""
    if not isinstance(space, Dict | Tuple):
        return Dict(()) if path in omitted else space
    kept = [(key, part) for key, part in _parts_of(space) if (*path, key) not in omitted]
    parts = tuple(_fitted(part, omitted, (*path, key)) for key, part in kept)
    if isinstance(space, Tuple):
        return Tuple(parts)
    return Dict(tuple(zip(plain_names(str(key) for key, _ in kept), parts, strict=True)))


def _parts_of(space: Dict | Tuple) -> Iterable[tuple[str | int, Space]]:
    return space.items if isinstance(space, Dict) else enumerate(space.spaces)


def _places(job: ExportJob, observations: Space, actions: Space) -> dict[str, str]:
    """Map each column to its path in an episode's group."""
    spec, places = job.store.spec, dict(_OWN_PLACES)
    for root, prefix, own, space in (
        ("observations", "obs", spec.observation_leaves, observations),
        ("actions", "actions", spec.action_leaves, actions),
    ):
        for leaf, renamed in zip(own, leaves(space), strict=True):
            places[leaf.column(prefix)] = "/".join([root, *map(_group_name, renamed.path)])
    others = [name for name in job.columns if name not in places]
    infos = (f"infos/{name}" for name in plain_names(others))
    return places | dict(zip(others, infos, strict=True))


def _groups(space: Space, path: str) -> Iterator[str]:
    """Yield the path of each group in a space. Minari needs even the groups with no leaves."""
    if isinstance(space, Dict | Tuple):
        yield path
        for key, part in _parts_of(space):
            yield from _groups(part, f"{path}/{_group_name(key)}")


def _group_name(key: str | int) -> str:
    return f"_index_{key}" if isinstance(key, int) else key


def _write_column(group: Any, place: str, episode: Episode, column: Column) -> None:
    stored = len(episode) + column.per_observation
    rows = len(episode) + 1 if place.startswith("infos/") else stored
    options: dict[str, Any] = {}
    if column.is_frame and column.nbytes:
        chunk = (min(max(_CHUNK_BYTES // column.nbytes, 1), rows), *column.shape)
        options = {"chunks": chunk, "compression": "gzip", "compression_opts": 1}
    dtype = column.dtype if column.is_numeric else h5py.string_dtype()
    array = group.create_dataset(place, (rows, *column.shape), dtype, **options)
    for start, values in _values(episode, column, stored):
        array[start : start + len(values)] = values if column.is_numeric else _texts(values)
    if rows > stored and column.is_numeric:
        array[stored:] = column.absent(1)


def _values(episode: Episode, column: Column, rows: int) -> Iterator[tuple[int, NDArray[Any]]]:
    spec = episode.spec
    # While a human plays at the game's own window, what the caller submits is ignored.
    codec = spec.space_codec if column.role == "submitted" else None
    source = spec.column("executed_controls") if codec else column
    if column.role == "submitted" and episode.lacks_actions:
        codec = None if spec.kept_codec else codec
        source = (spec.actions_of if spec.kept_codec else spec.controls_of)("label")[column.part]
    for block in blocks(episode, [source], rows=rows):
        values = block.values[source.name]
        if column.name == "rewards" and episode.total_reward is None:
            values = np.where(
                episode.present("rewards", block.steps[0], block.steps[-1] + 1), values, 0
            )
        yield block.steps[0], codec.encode(values) if codec else values


def _texts(values: NDArray[Any]) -> list[str]:
    """Make texts fit for HDF5, whose strings cannot be absent or hold a zero character."""
    return [(text or "").replace("\0", "\ufffd") for text in values]


def _attributes(episode: Episode, index: int, split: str) -> dict[str, Any]:
    rewards = np.where(episode.present("rewards"), episode["rewards"], 0)
    summaries = ("sum", "mean", "std", "min", "max")
    with np.errstate(invalid="ignore"):
        attributes = {f"rewards_{name}": float(getattr(rewards, name)()) for name in summaries}
    # Minari expects `reset(seed)` to give the first observation, so other seeds are left out.
    is_cut = episode.offset or episode.parent_id or SOURCE_ID in episode.metadata
    began_otherwise = is_cut or episode.reset_options
    seed = {} if episode.seed is None or began_otherwise else {"seed": np.uint64(episode.seed)}
    own = {"episode_id": episode.id, "split": split}
    return {"id": index, "total_steps": len(episode), **seed, **attributes, **own}


def _env_spec(store: Store) -> EnvSpec | None:
    """Make the spec for `recover_environment`, if one unwrapped env made every episode."""
    first = store[0].record
    facts = ("env_id", "env_args", "wrappers", "max_steps")
    alike = all(getattr(e.record, fact) == getattr(first, fact) for e in store for fact in facts)
    registered = gym.registry.get(first.env_id or "")
    # An env with a socket would connect to the reader's own game, and reset it.
    is_local = first.bridge is None and not first.env_args.keys() & {"host", "port"}
    if registered and alike and is_local and not first.wrappers and is_whole(first.env_args):
        arguments = registered.kwargs | from_plain(first.env_args)
        made = replace(registered, kwargs=arguments, max_episode_steps=first.max_steps)
        with suppress(TypeError, ValueError):  # An entry point or an argument may not be JSON.
            made.to_json()
            return made
    return None


def _dataset_id(target: Path) -> str:
    """Make the id that `load_dataset` takes, which is the path from Minari's own folder."""
    home = resolve_folder(os.environ.get("MINARI_DATASETS_PATH") or "~/.minari/datasets")
    parts = target.relative_to(home).parts if home in target.parents else [target.name]
    name = "/".join(plain_names([part])[0] for part in parts)
    return name if re.search(r"[^/]-v\d+$", name) else f"{name}-v0"
