"""An episode: the facts about it, and its columns."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Annotated, Any, Literal, Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.arguments import names_in
from demoreel.schemas.columns import ABSENT, CAPTION, Column, Mode
from demoreel.schemas.errors import DamageError, InputError, LackingError
from demoreel.schemas.infos import numbers_at
from demoreel.schemas.labels import labelled_steps
from demoreel.schemas.layers import MODEL_CONFIDENCE, MODEL_LAYERS, Layer, Recipe
from demoreel.schemas.model_labels import as_recorded, labelling_of, model_labels
from demoreel.schemas.places import Count, Id, Steps
from demoreel.schemas.plain import from_json, from_plain
from demoreel.schemas.rates import implied_rate
from demoreel.schemas.spec import Spec

EndReason = Literal["terminated", "truncated", "interrupted", "error"]
_PLAIN_FACTS = ("env_args", "reset_options", "start", "metadata")

INFO = "info."  # How a key begins that is a number in the env's info.


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**64:
        raise InputError(f"A seed is a whole number from 0 to 2**64 - 1, not {seed!r}.")
    return int(seed)


class Caption(msgspec.Struct, frozen=True, order=True):
    """A text for the steps from `start` up to `stop`."""

    start: Steps
    stop: Steps
    text: str


class EpisodeRecord(msgspec.Struct, frozen=True, kw_only=True):
    """The facts about one episode. Unknown ones are null."""

    id: Id
    length: Steps = 0  # In steps. There is one more observation.
    mode: Mode = "agent"
    task: str | None = None
    started_at: float | None = None  # Unix time

    # How to make the env again. Values are in the form of `schemas.plain`.
    env_id: str | None = None
    env_args: dict[str, Any] = {}  # Those that differ from the registered ones.
    wrappers: tuple[str, ...] = ()  # Class names of those that `gymnasium.make` does not add.
    max_steps: Count | None = None
    rules_version: str | None = None
    ticks_per_step: Count | None = None
    fps: float | None = None  # Steps a second.
    bridge: dict[str, Any] | None = None  # What a game behind a socket said of itself.
    seed: Annotated[int, msgspec.Meta(ge=0)] | None = None
    reset_options: dict[str, Any] | None = None
    start: dict[str, Any] | None = None  # In their place, to do without the env's callbacks.

    # Who played, by name.
    policy: str | None = None
    expert: str | None = None
    human: str | None = None
    round: Count | None = None
    beta: float | None = None

    parent_id: Id | None = None
    parent_step: Count | None = None  # Counted as the parent was recorded, before any trim.
    imported_from: str | None = None
    lacks_final_observation: bool = False  # Its source did not have the one after the last step.
    lacks_actions: bool = False
    sparse_columns: tuple[str, ...] = ()  # The observations that are absent at some step.
    lossy_columns: tuple[str, ...] = ()  # Those that have ever been through a lossy codec.
    metadata: dict[str, Any] = {}  # The user's own.

    end_reason: EndReason = "interrupted"
    success: bool | None = None
    error: str | None = None

    # What curators have done.
    tags: tuple[str, ...] = ()
    note: str | None = None
    captions: tuple[Caption, ...] = ()
    offset: Steps = 0  # Steps that are stored, but hidden, before the first.
    trimmed_end: Steps = 0  # Likewise, after the last.
    withheld_steps: Steps = 0  # The first hidden ones were published with no observations.
    relabelled: dict[str, Any] = {}  # For "expert" and "rewards": `by` what, `at`, and `steps`.

    def __post_init__(self) -> None:
        if self.seed is not None:
            checked_seed(self.seed)
        if self.fps is None and (rate := implied_rate(self.ticks_per_step, self.metadata)):
            msgspec.structs.force_setattr(self, "fps", rate)

    def __len__(self) -> int:
        return self.length

    @property
    def from_real_game(self) -> bool:
        """The built-in world is the same whether or not it was served, and says so."""
        return self.bridge is not None and "rules_version" not in self.bridge

    @property
    def steps_per_second(self) -> float | None:
        """Its `fps`. None if neither its env, its source nor its writer gave a rate."""
        return self.fps

    @property
    def _first_own_step(self) -> int:
        """Counted as recorded. The steps before it are a branch's copy of its parent's."""
        return 0 if self.imported_from else self.parent_step or 0

    @property
    def observation_count(self) -> int:
        """One more than its steps, unless its source lacked the last."""
        return self.length + (not self.lacks_final_observation or self.trimmed_end > 0)

    @property
    def recorded_length(self) -> int:
        """With the steps that are hidden."""
        return self.offset + self.length + self.trimmed_end


class Rows(Protocol):
    """Where an episode's stored columns come from."""

    def read(self, column: Column, start: int, stop: int) -> NDArray[Any]:
        """A new array of those rows, verified. JSON stays text."""

    def present(self, column: Column, start: int, stop: int) -> NDArray[np.bool_]:
        """Which of those rows hold a value."""

    def block_end(self, start: int) -> int:
        """Where the block of rows ends that holds this one. A block fits in memory."""

    def of_layer(self, layer: Layer) -> "Rows":
        """The same rows, of that layer's column."""

    @property
    def total_reward(self) -> float | None:
        """Of all the stored steps, if the log has it."""

    def require_rows(self) -> None:
        """Refuse a length that the stored columns do not bear out, before room is made for it."""

    def at(self, offset: int) -> "Rows":
        """The same, with that stored row as the first."""


class Episode(EpisodeRecord, frozen=True, kw_only=True, dict=True):
    """A stored episode of T = `len(episode)` steps and T + 1 observations.

    Row t holds observation t and what was done after seeing it. `episode["obs_rgb"]` reads a whole
    column as a NumPy array, and `array` reads part of one. The facts are attributes, and so
    are those that `annotate` has added. `layers` says what made each of those.
    """

    spec: Spec
    _rows: Rows
    layers: Mapping[str, Layer] = {}
    _plain: dict[str, Any] = {}  # The stored form of the facts that it shows as Python values.

    @classmethod
    def _of(
        cls, record: EpisodeRecord, spec: Spec, rows: Rows, layers: Mapping[str, Layer]
    ) -> "Episode":
        facts = msgspec.structs.asdict(record)
        plain = {name: facts[name] for name in _PLAIN_FACTS}
        values = {name: from_plain(value) for name, value in plain.items()}
        return cls(**facts | values, spec=spec, _rows=rows, layers=layers, _plain=plain)

    def __repr__(self) -> str:
        return f"<Episode {self.id}: {self.length} steps, {self.mode}, {self.end_reason}>"

    def _repr_html_(self) -> str:
        return str(notebooks().episode_html(self))

    def __hash__(self) -> int:
        return hash(self.id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Episode) and self.record == other.record

    def __contains__(self, key: object) -> bool:
        column = self.spec.columns.get(key) if isinstance(key, str) else None
        return column is not None and (column.role != "layer" or self._layer(column) is not None)

    def __getattr__(self, name: str) -> Any:
        if name[0] != "_" and name != "layers":
            if (layer := self.layers.get(name)) and not layer.recipe.type:
                return from_plain(layer.value)
            if any(recipe.name == name and not recipe.type for recipe in self.spec.layers):
                return None  # As any fact that is unknown.
        raise AttributeError(f"An episode has no fact {name!r}. Columns are read as episode[key].")

    def __getitem__(self, key: str) -> NDArray[Any]:
        return self.array(key)

    @property
    def record(self) -> EpisodeRecord:
        """The facts alone, as they are stored."""
        facts = {name: getattr(self, name) for name in EpisodeRecord.__struct_fields__}
        return EpisodeRecord(**facts | self._plain)

    @property
    def added_facts(self) -> dict[str, Any]:
        """The facts that `annotate` has added, in the form that JSON can hold."""
        return {name: layer.value for name, layer in self.layers.items() if not layer.recipe.type}

    @property
    def labelling_model(self) -> str | None:
        """The name of the model that gave it labels. None unless it is model-labelled."""
        return str(self._labelling.setting("model")) if self._labelling else None

    @property
    def total_reward(self) -> float | None:
        """The sum of the rewards of the steps that it shows. None if they are unknown."""
        if self.length == self.recorded_length and self._rows.total_reward is not None:
            return self._rows.total_reward
        return total_of(self["rewards"])

    @property
    def untrimmed(self) -> "Episode":
        """With the steps that are hidden, and no captions."""
        whole = {"length": self.recorded_length, "offset": 0, "trimmed_end": 0, "captions": ()}
        return msgspec.structs.replace(self, **whole, _rows=self._rows.at(0))

    @property
    def transitions(self) -> "Episode":
        """The steps whose next observation is known, which as a rule is all."""
        cut = self.length + 1 - self.observation_count
        shorter = {"length": self.length - cut, "trimmed_end": self.trimmed_end + cut}
        return msgspec.structs.replace(self, **shorter)

    def rows_of(self, column: Column) -> int:
        return self.observation_count if column.per_observation else self.length

    def keys(self) -> list[str]:
        """The names of its columns."""
        return [key for key in self.spec.columns if key in self]

    def array(self, key: str, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """Rows `start` to `stop` of a column, counted as in a slice.

        The key "info.NAME" gives that number of each info, or NaN where an info lacks it.
        """
        if isinstance(key, str) and key.startswith(INFO):
            return self._numbers_in_info(key, start, stop)
        column, start, stop = self._span(key, start, stop)
        if column.stream == "label":
            return self._label(column, start, stop)
        if column == CAPTION:
            return self._captions(start, stop)
        if self._needs_no_model(column) and key not in self:
            return as_recorded(column, stop - start)
        values = self._rows_for(column).read(column, start, stop)
        if key == "seen_step" and self.offset:
            values = np.maximum(values - self.offset, -1)
        return self._parsed(key, values) if column.type == "json" else values

    def present(self, key: str, start: int = 0, stop: int | None = None) -> NDArray[np.bool_]:
        """Which of those rows of a column hold a value. The others read as NaN, -1, None or 0."""
        column, start, stop = self._span(key, start, stop)
        if column.role == "observation" and key in self.sparse_columns:
            lists = self.array(ABSENT.name, start, stop)
            return np.array([key not in (absent or ()) for absent in lists], bool)
        if column.role in ("observation", "presence") or column.is_frame:
            return np.ones(stop - start, bool)
        if column.stream == "label":
            return self.array("label_mask", start, stop)
        if column == CAPTION:
            return self._captions(start, stop).astype(bool)
        if self._needs_no_model(column) and key not in self:
            return np.full(stop - start, key == MODEL_CONFIDENCE)
        return self._rows_for(column).present(column, start, stop)

    def to_pandas(self, keys: str | Sequence[str] | None = None) -> Any:
        """A DataFrame with a row for each step. A vector has a column for each of its values.

        By default it has every column that holds values, except pictures and other frames.
        """
        return notebooks().episode_table(self, keys and names_in("keys", keys, "rewards"))

    def _span(self, key: str, start: int, stop: int | None) -> tuple[Column, int, int]:
        if not isinstance(key, str):
            raise InputError(f"An episode is indexed by column, as in episode['rewards'][{key}].")
        column = self.spec.column(key)
        rows = range(self.rows_of(column))[start:stop]
        self._rows.require_rows()
        return column, rows.start, rows.start + len(rows)

    def _layer(self, column: Column) -> Layer | None:
        layer = self.layers.get(column.name)
        fits = layer and layer.recipe.column == column
        return (
            layer if layer and fits and layer.covers(self.offset, self.offset + len(self)) else None
        )

    def _rows_for(self, column: Column) -> Rows:
        if column.role != "layer":
            return self._rows
        if (layer := self._layer(column)) is None:
            raise LackingError(
                f"Episode {self.id} lacks the column {column.name} for some or all of its steps. "
                "Run `annotate` again, which does only such episodes."
            )
        return self._rows.of_layer(layer)

    def _numbers_in_info(self, key: str, start: int, stop: int | None) -> NDArray[np.float64]:
        _, start, stop = self._span("info", start, stop)
        found: list[NDArray[Any] | None] = []
        while start < stop:
            end = min(self._rows.block_end(start), stop)
            found += (numbers_at(i, key.removeprefix(INFO)) for i in self.array("info", start, end))
            start = end
        shapes = {numbers.shape for numbers in found if numbers is not None}
        if len(shapes) > 1:
            raise InputError(
                f"{key} changes its shape within episode {self.id}, so it is no column."
            )
        absent = np.full(next(iter(shapes), ()), np.nan)
        return np.array([absent if numbers is None else numbers for numbers in found], float)

    def _parsed(self, key: str, texts: NDArray[Any]) -> NDArray[Any]:
        try:
            for row, text in enumerate(texts):
                texts[row] = None if text is None else from_json(text)
        except (msgspec.DecodeError, RecursionError) as error:
            raise DamageError(
                f"Episode {self.id} is damaged ({key} is not JSON). Its other columns still read."
            ) from error
        return texts

    def _captions(self, start: int, stop: int) -> NDArray[Any]:
        texts = CAPTION.absent(stop - start)
        # Where they overlap, the shortest says most.
        for caption in sorted(self.captions, key=lambda caption: caption.start - caption.stop):
            texts[max(caption.start - start, 0) : max(caption.stop - start, 0)] = caption.text
        return texts

    @cached_property
    def _labelling(self) -> Recipe | None:
        return labelling_of(self)

    def _needs_no_model(self, column: Column) -> bool:
        return column.role == "layer" and column.name in MODEL_LAYERS and not self.lacks_actions

    @cached_property
    def _labelled(self) -> dict[str, NDArray[np.bool_]]:
        return labelled_steps(self)

    def _label(self, column: Column, start: int, stop: int) -> NDArray[Any]:
        present = {stream: steps[start:stop] for stream, steps in self._labelled.items()}
        if column.role == "presence":
            return np.asarray(np.any(list(present.values()), axis=0))
        suffix = column.name.removeprefix("label")
        if column.nbytes * (stop - start) > 2**24:  # One stored row shows if that shape is true.
            self.array(f"executed{suffix}", start, start + 1)
        label = column.absent(stop - start)
        for stream, rows in present.items():
            if stream == "model" and rows.any():
                label[rows] = model_labels(self, column, start, stop)[rows]
            elif rows.any():
                label[rows] = self.array(stream + suffix, start, stop)[rows]
        return label


def notebooks() -> ModuleType:
    """It needs pandas and the video writer, so it lies above this folder, and loads when used."""
    return import_module("demoreel.notebooks")


def total_of(rewards: NDArray[Any]) -> float | None:
    """Summed exactly, so that it is the same however the rows were grouped."""
    is_known = len(rewards) and (np.abs(rewards) < 1e290).all()
    return math.fsum(rewards.tolist()) if is_known else None
