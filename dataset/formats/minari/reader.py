"""Minari's datasets, in HDF5, Arrow or Parquet. Minari itself is not needed, and no env is made."""

import json
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from demoreel.dataset.format.journal import Ending, Row
from demoreel.dataset.formats.importing.episode_arrays import id_from
from demoreel.dataset.formats.importing.files.folder import SourceFolder, reading
from demoreel.dataset.formats.importing.files.images import footage_of, is_jpeg
from demoreel.dataset.formats.importing.files.text import number, typed
from demoreel.dataset.formats.importing.origins import Origins
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.formats.importing.steps import env_steps, mode_of
from demoreel.dataset.formats.minari.spaces import space_from
from demoreel.dataset.formats.minari.stored import Keys, StoredEpisode, Values, nested
from demoreel.dataset.writing.footage import Footage
from demoreel.dataset.writing.source import SourceEpisode, episode_of
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError
from demoreel.schemas.infos import observation_extras, success_of
from demoreel.schemas.leaves import Leaf, assemble
from demoreel.schemas.masks import ACTION_MASK
from demoreel.schemas.places import Count
from demoreel.schemas.plain import to_plain
from demoreel.schemas.spaces import Space, Text
from demoreel.schemas.spec import Spec

_STORAGES = {"hdf5": "hdf5", "arrow": "arrow", "parquet": "arrow"}  # The module that reads each.
_ABOUT = ("dataset_id", "algorithm_name", "author")
_RESULTS = {"rewards": "rewards", "terminated": "terminations", "truncated": "truncations"}


def find(folder: SourceFolder) -> list[Path]:
    """Find each dataset's `data` folder."""
    tables = (
        path for path in folder.paths if path.name.lower() in ("part-0.arrow", "part-0.parquet")
    )
    found = {path.parents[1] for path in tables if path.parent.name.isdecimal()}
    found |= {path.parent for path in folder.named("main_data.hdf5")}
    found |= {path.parent for path in folder.named("metadata.json") if path.parent.name == "data"}
    return sorted(path for path in found if path.is_relative_to(folder.root))


def recordings(data: Path, request: ImportRequest) -> list[FoundEpisode]:
    dataset = _MinariDataset(data, request)
    indices = dataset.storage.indices(request.folder, data)
    if (total := number(dataset.facts.get("total_episodes"), int) or 0) > len(indices):
        missing = f"{total - len(indices):,} of its {total:,} episodes are missing"
        request.skip(request.folder.label(data), missing)
    return [
        FoundEpisode.of(request.episode_label(data, i), partial(dataset.read, i)) for i in indices
    ]


class _MinariDataset:
    def __init__(self, data: Path, request: ImportRequest) -> None:
        self._request, self._origins = request, Origins(data.parent, request)
        file = request.json(data / "metadata.json")
        self.facts = typed(file.whole(), dict[str, Any], file.name)
        if (kind := str(self.facts.get("data_format") or "hdf5")) not in _STORAGES:
            raise InputError(f"its data_format is {kind}, not one of {', '.join(_STORAGES)}")
        self.storage = import_module(f"{__package__}.{_STORAGES[kind]}")
        self._stored = partial(self.storage.episode, request.folder, data, kind=kind)
        with reading(f"A space in {file.name}", "Repair it", AssertionError):
            spaces = (space_from(self.facts.get(f"{of}_space")) for of in ("observation", "action"))
            self._spec = Spec.of(*spaces)

    @contextmanager
    def read(self, index: int) -> Iterator[SourceEpisode]:
        with self._stored(index) as stored:
            spec, source = self._spec, self._request.player()
            seen = [stored.values(("observations", *leaf.path)) for leaf in spec.given_leaves]
            done = [stored.values(("actions", *leaf.path)) for leaf in spec.action_leaves]
            results = [stored.values((name,)) for name in _RESULTS.values()]
            steps, count = _lengths(seen, [*done, *results])
            first = [next(values.rows(), None) for values in seen]
            footage = {
                leaf.column("obs"): _footage(leaf, values)
                for leaf, values, value in zip(spec.given_leaves, seen, first, strict=True)
                if _image_file(leaf, value)
            }
            shown = [
                _blank(p, v) if p.column("obs") in footage else v
                for p, v in zip(spec.given_leaves, seen, strict=True)
            ]
            observations = partial(_assembled, spec.observation_space, spec.given_leaves, shown)
            actions = partial(_assembled, spec.action_space, spec.action_leaves, done)
            spec = spec.widened_for(next(observations())) if steps and seen else spec
            notes = ["it has no final observation"] * (count == steps)
            acted = (_as_content(part) for values in (*done, results[0]) for part in values.rows())
            record = EpisodeRecord(
                id=id_from(chain(["minari", index], map(_as_content, first), acted)),
                length=steps,
                mode=mode_of([source]),
                imported_from="minari",
                lacks_final_observation=count == steps,
                lossy_columns=tuple(footage),
                **self._provenance(stored, index),
            )
            infos = _infos(stored.infos, steps, count, notes)
            spec = spec.masked_as(_first_mask(stored))
            rows = _observations(spec, observations() if seen else repeat({}, count), infos)
            yield episode_of(
                spec,
                self._origins.applied_to(record, index),
                rows,
                env_steps(spec, actions(), _results(results), source),
                notes,
                _ending(stored, results),
                footage=footage,
            )

    def _provenance(self, stored: StoredEpisode, index: int) -> dict[str, Any]:
        seed = number(np.asarray(stored.attributes.get("seed")).tolist(), int)
        options = stored.attributes.get("options")
        about = {name: self.facts[name] for name in _ABOUT if name in self.facts}
        found = {
            "seed": seed if seed is not None and 0 <= seed < 2**64 else None,
            "reset_options": to_plain(options) if isinstance(options, dict) and options else None,
            "metadata": to_plain({"source_index": index, **about}),
        }
        with suppress(TypeError, ValueError):  # The spec is optional.
            env = msgspec.convert(json.loads(self.facts.get("env_spec") or ""), _EnvSpec)
            found |= {"env_id": env.id, "max_steps": env.max_episode_steps}
        return found


class _EnvSpec(msgspec.Struct):
    id: str
    max_episode_steps: Count | None = None


def _lengths(seen: Sequence[Values], stepped: Sequence[Values]) -> tuple[int, int]:
    """Count the steps and the observations, and check that all the arrays agree."""
    steps = stepped[-1].count
    counts = {values.count for values in seen} or {steps + 1}
    if {values.count for values in stepped} != {steps} or counts not in ({steps}, {steps + 1}):
        found = (", ".join(f"{values.count:,}" for values in kind) for kind in (seen, stepped))
        raise InputError("its observations have {} rows, and its steps {}".format(*found))
    return steps, counts.pop()


def _assembled(space: Space, leaves: Sequence[Leaf], parts: Sequence[Values]) -> Iterator[Any]:
    for row in zip(*(values.rows() for values in parts), strict=True):
        yield assemble(space, [_decoded(leaf, v) for leaf, v in zip(leaves, row, strict=True)])


def _decoded(leaf: Leaf, value: Any) -> Any:
    if isinstance(leaf.space, Text):
        return value
    array = np.asarray(value)
    return array.reshape(leaf.space.shape) if array.size == np.prod(leaf.space.shape) else array


def _footage(leaf: Leaf, values: Values) -> Footage:
    assert not isinstance(leaf.space, Text)
    shape, name = leaf.space.shape, leaf.name or "an image"

    def files() -> Iterator[bytes]:
        return (_image_file(leaf, value) or b"" for value in values.rows())

    own = footage_of(files, values.count, name, None)
    if own.shape[1:] not in (shape, shape[:2] if shape[2:] == (1,) else shape):
        raise InputError(f"{name} has the shape {own.shape[1:]}, but its space has {shape}")
    return replace(own, frames=lambda: (frame.reshape(shape) for frame in own.frames()))


def _blank(leaf: Leaf, values: Values) -> Values:
    """Make placeholder zeros for a camera, whose real frames the writer reads separately."""
    assert not isinstance(leaf.space, Text)
    return Values(
        values.count, partial(repeat, np.zeros(leaf.space.shape, leaf.space.dtype), values.count)
    )


def _image_file(leaf: Leaf, value: Any) -> bytes | None:
    """Return a value's bytes if they are a JPEG file. Older datasets' metadata does not say."""
    if isinstance(value, np.ndarray) and value.dtype == np.uint8 and value.ndim == 1:
        shape = () if isinstance(leaf.space, Text) else leaf.space.shape
        value = value.tobytes() if len(shape) > 1 and len(value) != np.prod(shape) else None
    return value if isinstance(value, bytes) and is_jpeg(value) else None


def _as_content(value: Any) -> Any:
    """Convert a value for hashing, so that an id does not depend on the kind of storage."""
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    return value if isinstance(value, str | None) else np.asarray(value)


def _observations(spec: Spec, observations: Iterator[Any], infos: Iterator[Any]) -> Iterator[Row]:
    for observation, info in zip(observations, infos, strict=True):
        row = {leaf.column("obs"): leaf.observed(observation) for leaf in spec.given_leaves}
        mask = {ACTION_MASK: spec.action_mask_in(info)} if spec.has_action_mask else {}
        yield row | mask | observation_extras(info or None)


def _first_mask(stored: StoredEpisode) -> dict[str, Any]:
    """Return the first action mask, in the form of an info."""
    masks = stored.infos.get((ACTION_MASK,))
    return {ACTION_MASK: next(masks.rows(), None)} if masks else {}


def _results(results: Sequence[Values]) -> Iterator[Row]:
    for row in zip(*(values.rows() for values in results), strict=True):
        yield {name: np.asarray(value).item() for name, value in zip(_RESULTS, row, strict=True)}


def _infos(
    infos: Mapping[Keys, Values], steps: int, count: int, notes: list[str]
) -> Iterator[dict[str, Any]]:
    """Yield an info for each observation."""
    columns: dict[Keys, Iterator[Any]] = {}
    for path, values in infos.items():
        name = "/".join(map(str, ("infos", *path)))
        if values.count == count:
            columns[path] = values.rows()
        elif values.count == steps:
            notes.append(f"{name} has a row for each step, which was put with the next observation")
            columns[path] = chain([None], values.rows())
        else:
            notes.append(f"{name} does not have a row a step, so it is whole in the first info")
            columns[path] = chain([list(values.rows())], repeat(None))
    return (_info(columns) for _ in range(count))


def _info(columns: Mapping[Keys, Iterator[Any]]) -> dict[str, Any]:
    return nested(
        (path, value) for path, rows in columns.items() if (value := next(rows)) is not None
    )


def _ending(stored: StoredEpisode, results: Sequence[Values]) -> Ending | None:
    terminated, truncated = (_last(values) for values in results[1:])
    keys = (key for key in ("is_success", "success") if (key,) in stored.infos)
    success = success_of({key: _last(stored.infos[key,]) for key in keys})
    return Ending.after(terminated, truncated, success) or Ending("interrupted", success)


def _last(values: Values) -> Any:
    return next(iter(deque(values.rows(), maxlen=1)), None)
