"""Turns the arrays that a reader finds for an episode into a store's rows and layers."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby
from typing import Any

import gymnasium as gym
import msgspec
import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.formats.exporting.names import plain_names
from demoreel.dataset.writing import given
from demoreel.dataset.writing.footage import Footage
from demoreel.dataset.writing.layering import in_blocks, is_taken
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.dataset.writing.whole import Arrays
from demoreel.schemas.columns import ControlSource
from demoreel.schemas.episode import Caption, EpisodeRecord
from demoreel.schemas.layers import Layer, Recipe
from demoreel.schemas.pictures import Holds
from demoreel.schemas.plain import to_plain
from demoreel.schemas.spec import Spec


@dataclass(frozen=True)
class EpisodeArrays:
    """One episode of a source. `arrays` are as for `Writer.add`, but cameras may be `Footage`."""

    arrays: Arrays
    facts: Mapping[str, Any] = field(default_factory=dict)  # Fields of the episode's record.
    columns: Mapping[str, Any] = field(default_factory=dict)  # Further arrays, which become layers.
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    holds: Mapping[str, Holds] = field(default_factory=dict)
    action_space: gym.Space[Any] | None = None
    notes: Sequence[str] = ()
    place: Any = None  # Its position in its dataset, which gives identical episodes different ids.
    former_id: str | None = None

    @property
    def layout(self) -> Any:
        """Everything that the spec depends on, in a form that is quick to compare."""
        seen, done = self.arrays.observations, self.arrays.actions
        return _layout(seen), _layout(done), self.names, self.holds

    def spec(self) -> Spec:
        seen, done = self.arrays.observations, self.arrays.actions
        acted = gym.spaces.Tuple(()) if done is None else self.action_space
        acted = given.space_of("actions", done) if acted is None else acted
        return Spec.of(given.space_of("observations", seen), acted).describing(
            self.names, self.holds
        )

    def as_episode(self, spec: Spec, format: str, source: ControlSource | None) -> SourceEpisode:
        facts = {**self.facts, "metadata": to_plain(self.facts.get("metadata", {}))}
        usual: dict[str, Any] = {"id": "", "mode": "human" if source == "human" else "agent"}
        record = EpisodeRecord(**usual | facts, imported_from=format)
        episode, layers, notes = self.arrays.as_episode(spec, record, source), [], list(self.notes)
        record = episode.record
        if self.place is not None:
            record = msgspec.structs.replace(record, id=id_from([record.id, self.place]))
        for (key, rows), name in zip(
            self.columns.items(), layer_names(self.columns, spec), strict=True
        ):
            if found := _layer_of(name, rows, record, format):
                layers.append(found)
            else:
                notes.append(
                    f"{key} does not have numbers or text for each step, so it is left out"
                )
        return replace(
            episode, record=record, notes=tuple(notes), layers=layers, former_id=self.former_id
        )


def id_from(parts: Iterable[Any]) -> str:
    """Hash bytes, arrays and plain values into an episode's id."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            part = part.astype("<f8").tobytes()
        data = part if isinstance(part, bytes) else ascii(part).encode()
        digest.update(len(data).to_bytes(8, "little") + data)
    return digest.hexdigest()[:16]


def layer_names(keys: Iterable[str], spec: Spec) -> list[str]:
    """Make valid layer names that are as close as possible to the source's keys."""
    return _layer_names(tuple(keys), spec) if keys else []


@lru_cache(maxsize=16)
def _layer_names(keys: tuple[str, ...], spec: Spec) -> list[str]:
    words = (re.sub(r"\W", "_", key, flags=re.ASCII) for key in keys)
    return plain_names(
        w if w.isidentifier() and not is_taken(w, spec) else f"source_{w}" for w in words
    )


def text_of(value: Any) -> str:
    """Convert a source's text to the form that a store keeps."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def instructions(texts: Iterable[Any]) -> dict[str, Any]:
    """Make facts from each step's text. The first text is the task, and changes are captions."""
    runs, start = [], 0
    for text, run in groupby(texts):
        runs.append(Caption(start, start := start + len(list(run)), text_of(text)))
    spoken = tuple(run for run in runs if run.text)
    return {"task": spoken[0].text if spoken else None, "captions": spoken * (len(runs) > 1)}


def _layout(values: Any) -> Any:
    if isinstance(values, Mapping):
        return {key: _layout(part) for key, part in values.items()}
    return None if values is None else (values.shape[1:], values.dtype)


def _layer_of(
    name: str, rows: Any, record: EpisodeRecord, format: str
) -> tuple[Layer, Iterable[NDArray[Any]]] | None:
    dtype, steps = np.dtype(rows.dtype), record.length
    is_text = dtype.kind in "OU" and len(rows.shape) == 1
    per_observation = len(rows) > steps and not record.lacks_final_observation
    if (
        not (is_text or dtype.kind in "biuf")
        or len(rows) != steps + per_observation
        or 0 in rows.shape
    ):
        return None
    kind: Any = "text" if is_text else dtype.name
    recipe = Recipe(name, format, "", 0, kind, rows.shape[1:], per_observation)
    assert recipe.column
    blocks: Iterable[NDArray[Any]]
    if isinstance(rows, Footage):
        blocks = (frame[None] for frame in rows.frames())
    else:
        blocks = in_blocks(recipe.column, rows.astype(recipe.column.dtype, copy=False))
    return Layer(recipe, (0, steps)), blocks
