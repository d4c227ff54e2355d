"""minecraft-gym's recordings: an .npz of arrays and a .json of facts for each episode."""

import hashlib
import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

import gymnasium as gym

from demoreel.dataset.format.journal import Row
from demoreel.dataset.formats.importing.files.folder import SourceFolder, cut_short, reading
from demoreel.dataset.formats.importing.files.npz import NpzArray, npz_arrays, npz_files_with
from demoreel.dataset.formats.importing.files.text import JsonFile, number
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.formats.minecraft.episode import minecraft_spec
from demoreel.dataset.writing.given import any_box
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.schemas.columns import Mode
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError
from demoreel.schemas.infos import observation_extras, step_extras
from demoreel.schemas.places import Count
from demoreel.schemas.plain import to_plain
from demoreel.sim.minecraft import spaces as minecraft
from demoreel.sim.minecraft.controls import control_array

_NAME = re.compile(r"episode-[0-9]+-[0-9a-f]+", re.IGNORECASE)
_STEP_SHAPES = {
    "actions": (15,),
    "policy_controls": (16,),
    "human_controls": (16,),
    "executed_controls": (16,),
    "rewards": (),
    "terminated": (),
    "truncated": (),
    "infos_json": (),
}
_OWN_FACTS = {"episode_id", "transition_count", "reset_info", "archive", "started_at_unix"}


def find(folder: SourceFolder) -> list[Path]:
    """List each episode's .npz path, even if only the .json file exists."""
    found = {
        path.with_suffix(""): path
        for path in folder.below(folder.root, ".npz")
        if _NAME.search(path.stem) or _is_episode(folder, path)
    }
    for path in folder.below(folder.root, ".json"):
        if _NAME.fullmatch(path.stem):
            found.setdefault(path.with_suffix(""), path.with_suffix(".npz"))
    return sorted(found.values())


def _is_episode(folder: SourceFolder, path: Path) -> bool:
    """Recognise a renamed episode. A damaged .npz counts, unless it lies among another format's."""
    try:
        with folder.open(path) as file, zipfile.ZipFile(file) as archive:
            return "infos_json.npy" in archive.namelist()
    except (InputError, OSError, zipfile.BadZipFile):
        others = (
            p for own in ("acts", "episode_starts", "reward") for p in npz_files_with(folder, own)
        )
        return path not in others


def recordings(path: Path, request: ImportRequest) -> list[FoundEpisode]:
    return [FoundEpisode.of(request.folder.label(path), partial(_read, path, request))]


@contextmanager
def _read(path: Path, request: ImportRequest) -> Iterator[SourceEpisode]:
    name, has_facts = request.folder.label(path), request.folder.has(path.with_suffix(".json"))
    with request.folder.open(path) as file:
        facts = _read_facts(request.json(path.with_suffix(".json"))) if has_facts else {}
        if not b"PK".startswith(file.read(2)):
            raise InputError("it is no .npz archive")
        if not zipfile.is_zipfile(file):
            raise cut_short(name)
        failures = (zipfile.BadZipFile, zlib.error)
        with reading(name, "Copy it again", *failures), zipfile.ZipFile(file) as archive:
            arrays = npz_arrays(archive)
            length = _checked_length(arrays, facts)
            observed = {name: array for name, array in arrays.items() if name.startswith("obs_")}
            observations = _by_row(observed)
            reset = facts.get("reset_info")
            record = _record(_episode_id(path, archive), arrays, facts, length)
            yield SourceEpisode(
                minecraft_spec(_space(observed)),
                record,
                next(observations) | observation_extras(reset) | {"tick": _first_tick(reset)},
                _steps(arrays, observations, record.mode),
                () if has_facts else ("it has no .json file, so its seed is unknown",),
            )


def _read_facts(file: JsonFile) -> dict[str, Any]:
    remedy = "move it away to import the steps without it"
    try:
        facts = file.whole()
    except InputError as error:
        raise InputError(f"{error}, or {remedy}") from error
    if not isinstance(facts, dict) or not isinstance(facts.get("reset_info") or {}, dict):
        raise InputError(f"{file.name} does not describe an episode. Repair it, or {remedy}")
    return facts


def _checked_length(arrays: Mapping[str, NpzArray], facts: Mapping[str, Any]) -> int:
    if missing := [name for name in _STEP_SHAPES if name not in arrays]:
        raise InputError(f"it is no minecraft-gym episode: it lacks {', '.join(missing)}")
    length = len(arrays["actions"])
    for name, array in arrays.items():
        if name in _STEP_SHAPES and array.shape != (length, *_STEP_SHAPES[name]):
            raise InputError(f"{name} has shape {array.shape}, though there are {length} steps")
        if name.startswith("obs_") and len(array) != length + 1:
            raise InputError(f"{name} has {len(array)} rows, though there are {length} steps")
    if not any(name.startswith("obs_") for name in arrays):
        raise InputError("it holds no observations")
    if (count := number(facts.get("transition_count"), int)) not in (None, length):
        raise InputError(f"it has {length} steps but its .json says {count}, so they are no pair")
    return length


def _episode_id(path: Path, archive: zipfile.ZipFile) -> str:
    # The name tells apart equal episodes of a deterministic env. The content tells apart different
    # episodes that have the same name.
    named = _NAME.search(path.stem)
    content = sorted((member.filename, member.CRC) for member in archive.infolist())
    name = named[0].lower() if named else path.stem
    return hashlib.sha256(ascii((name, content)).encode()).hexdigest()[:16]


def _space(observed: Mapping[str, NpzArray]) -> gym.spaces.Dict:
    """Use Survival-v0's spaces where the arrays fit, so that both envs can share a store."""
    frame = observed["obs_rgb"].shape if "obs_rgb" in observed else ()
    known = minecraft.observation_space(frame[2], frame[1]).spaces if len(frame) == 4 else {}
    parts = {}
    for name, array in observed.items():
        key, shape, dtype = name.removeprefix("obs_"), array.shape[1:], array.dtype
        if key in known and (known[key].shape, known[key].dtype) == (shape, dtype):
            parts[key] = known[key]
        elif dtype.kind in "biuf":
            parts[key] = any_box(shape, dtype)
        else:
            raise InputError(f"{name} holds {dtype} values, not numbers")
    return gym.spaces.Dict(parts)


def _record(
    episode_id: str, arrays: Mapping[str, NpzArray], facts: Mapping[str, Any], length: int
) -> EpisodeRecord:
    reset = facts.get("reset_info") or {}
    modes: set[Mode] = set()
    ticks = [_first_tick(reset)]
    for info in map(_parse_info, arrays["infos_json"]):
        modes.add(info.get("control_mode") or "agent")
        ticks.append(info.get("tick"))
    gaps = Counter(b - a for a, b in pairwise(ticks) if type(a) is type(b) is int and b > a)
    mode: Mode = modes.pop() if len(modes) == 1 and modes <= set(get_args(Mode)) else "dagger"
    # Only the mock backend makes its world from the seed. The real game keeps its current world.
    given = reset.get("requested_seed", reset.get("world_seed") if "backend" in reset else None)
    seed = number(given, int)
    return EpisodeRecord(
        id=episode_id,
        length=length,
        mode=mode,
        started_at=number(facts.get("started_at_unix"), float),
        env_id="minecraft_gym/MinecraftSurvival-v0",
        ticks_per_step=gaps.most_common(1)[0][0] if gaps else None,
        seed=seed if seed is not None and 0 <= seed < 2**64 else None,
        imported_from="minecraft-gym",
        metadata={key: to_plain(value) for key, value in facts.items() if key not in _OWN_FACTS}
        | {"source_episode_id": to_plain(facts.get("episode_id"))},
    )


def _first_tick(reset: Mapping[str, Any] | None) -> Any:
    return number((reset or {}).get("tick"), Count)


def _steps(
    arrays: Mapping[str, NpzArray], observations: Iterator[dict[str, Any]], mode: Mode
) -> Iterator[tuple[Row, Row]]:
    rows = _by_row({name: arrays[name] for name in _STEP_SHAPES})
    for step, observation in zip(rows, observations, strict=True):
        info = _parse_info(step.pop("infos_json"))
        # The mod fills in the human's controls at every step, even when nobody is there.
        by_human = info.get("control_source") == "human"
        if not by_human:
            del step["human_controls"]
        elif mode == "human":  # There was no policy, only a placeholder action.
            del step["policy_controls"]
        for name in step.keys() & {"policy_controls", "human_controls", "executed_controls"}:
            control_array(step[name])
        step["control_source"] = "human" if by_human else "agent"
        yield step | step_extras(info), observation | observation_extras(info)


def _by_row(arrays: Mapping[str, NpzArray]) -> Iterator[dict[str, Any]]:
    return (dict(zip(arrays, row, strict=True)) for row in zip(*arrays.values(), strict=True))


def _parse_info(text: Any) -> dict[str, Any]:
    info = json.loads(str(text))
    if not isinstance(info, dict):
        raise InputError("infos_json holds something other than infos")
    return info
