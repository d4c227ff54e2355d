"""robomimic's HDF5, which LIBERO, Isaac Lab, MimicGen and RoboCasa write too."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from demoreel.dataset.format.families import on_side, side_of
from demoreel.dataset.formats.hdf5 import arrays_of, files_of, library
from demoreel.dataset.formats.importing.episode_arrays import EpisodeArrays, text_of
from demoreel.dataset.formats.importing.files.folder import SourceFolder, by_number
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.formats.importing.slices import (
    followed_by,
    is_picture,
    observed,
    rows_of,
    take,
)
from demoreel.dataset.writing.footage import Footage
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.dataset.writing.whole import Arrays
from demoreel.schemas.errors import InputError
from demoreel.schemas.rates import as_rate

_SIDES = {"train": "train", "valid": "validation", "test": "test"}


def find(folder: SourceFolder) -> list[Path]:
    return files_of(folder, "robomimic")


def recordings(path: Path, request: ImportRequest) -> list[FoundEpisode]:
    h5, tags = library(), dict[str, list[str]]()
    with h5.opened(request.folder, path) as file:
        data = h5.child(file, "data")
        demos, said = sorted(data, key=by_number), dict(data.attrs)
        masks = h5.arrays_in(h5.child(file, "mask")) if "mask" in file else {}
        for (*_, mask), listed in masks.items():
            for demo in map(text_of, listed[()]):
                tags.setdefault(demo, []).append(_SIDES.get(mask, mask))
    read = partial(_read, request, path, said)
    return [
        FoundEpisode.of(request.episode_label(path, demo), partial(read, demo, tags.get(demo, [])))
        for demo in demos
    ]


@contextmanager
def _read(
    request: ImportRequest, path: Path, said: dict[str, Any], demo: str, tags: list[str]
) -> Iterator[SourceEpisode]:
    with arrays_of(request.folder, path, "data", demo) as (arrays, group):
        if "actions" not in arrays:
            raise InputError("it has no actions")
        steps, attributes = range(len(arrays["actions"])), dict(group.attrs)
        seen = _observations(request, arrays, steps, said.get("macros_image_convention"))
        initial = {key: array[0] for key, array in take(arrays, "initial_state").items()}
        rows = {key: rows_of(a, range(len(a)), key) for key, a in arrays.items() if a.shape}
        if not seen:  # The observations have not yet been rendered from the simulator's states.
            seen = observed(request, {k: rows.pop(k) for k in list(rows) if k.startswith("states")})
        env, about = _parsed(said.get("env_args")), _parsed(attributes.get("ep_meta"))
        task = about.get("lang") or _parsed(said.get("problem_info")).get("language_instruction")
        if "model_file" in attributes:
            request.note("Each episode's model_file, which is the simulator's scene, is left out.")
        rewards, ends = rows.pop("rewards", None), rows.get("dones", [False])
        success = _success(attributes, env, rewards)
        metadata = {"source_name": f"{path.stem}/{demo}", "env_args": env, "ep_meta": about or None}
        facts = {
            "task": text_of(task).strip('"') or None,
            "fps": _rate(env),
            "tags": on_side(tuple(sorted(set(tags))), side_of(tags)),
            "metadata": metadata
            | {"initial_state": initial or None, "seed": attributes.get("seed")},
        }
        given = Arrays(seen, rows.pop("actions"), rewards, bool(ends[-1]), success)  # type: ignore[index]
        yield request.episode_of(EpisodeArrays(given, facts, rows, place=demo))


def _observations(
    request: ImportRequest, arrays: dict[str, Any], steps: range, convention: Any
) -> dict[str, Any]:
    """Read `obs`, and add the last row of `next_obs` as the final observation."""
    now, then = take(arrays, "obs"), take(arrays, "next_obs")
    seen = {key: rows_of(array, range(len(array)), key) for key, array in now.items()}
    if then.keys() == now.keys() and all(len(rows) == len(steps) for rows in seen.values()):
        seen = {k: followed_by(rows, rows_of(then[k], steps[-1:], k)) for k, rows in seen.items()}
    for key, rows in seen.items() if text_of(convention) == "opengl" else ():
        if isinstance(rows, Footage) and is_picture(rows.shape):
            request.note(
                "The pictures were upside down, as OpenGL draws them, and are now upright."
            )
            seen[key] = rows.changed(np.flipud)
    return observed(request, seen)


def _success(attributes: dict[str, Any], env: dict[str, Any], rewards: Any) -> bool | None:
    """Read Isaac Lab's `success`. In robosuite, any reward means success unless it is shaped."""
    if "success" in attributes:
        return bool(attributes["success"])
    is_sparse = env.get("type") == 1 and not _part(env, "env_kwargs").get("reward_shaping")
    return bool(rewards.max(initial=0) > 0) if is_sparse and rewards is not None else None


def _rate(env: dict[str, Any]) -> float | None:
    simulated = _part(env, "sim_args")
    with suppress(KeyError, TypeError, ZeroDivisionError):
        return as_rate(round(1 / (simulated["dt"] * simulated["decimation"]), 6))
    return as_rate(_part(env, "env_kwargs").get("control_freq"))


def _parsed(text: Any) -> dict[str, Any]:
    """Parse an attribute that holds a JSON object. Return {} if it holds anything else."""
    with suppress(ValueError, RecursionError):
        return _part({"": json.loads(text_of(text))}, "")
    return {}


def _part(said: dict[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := said.get(key), dict) else {}
