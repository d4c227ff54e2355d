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

INFO = "info."  # A key with this prefix reads a number from the env's info.


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**64:
        raise InputError(f"A seed is a whole number from 0 to 2**64 - 1, not {seed!r}.")
    return int(seed)


def ending_in_words(end_reason: EndReason, success: bool | None) -> str:
    """Describe an ending for a tally, in which a "truncated" success would look like a loss."""
    return "stopped with success" if success and end_reason == "truncated" else end_reason


class Caption(msgspec.Struct, frozen=True, order=True):
    """A text that describes some steps of an episode.

    Attributes:
        start: The first step that it describes.
        stop: The step after the last that it describes.
        text: The caption's text.
    """

    start: Steps
    stop: Steps
    text: str


class EpisodeRecord(msgspec.Struct, frozen=True, kw_only=True):
    """The facts about one episode. A fact that is unknown is null.

    Attributes:
        id: The episode's id, which is 16 hex digits and never changes.
        length: The number of steps that it shows.
        mode: How it was played: "agent", "human" or "dagger".
        task: The text of the task.
        started_at: When it began, in Unix time.
        env_id: The env's Gymnasium id.
        env_args: The env's arguments that differ from the registered arguments.
        wrappers: The class names of the env's wrappers, except those that `gymnasium.make` adds.
        max_steps: The step limit that it was played under.
        rules_version: The version of the env's rules.
        ticks_per_step: The number of game ticks in a step.
        fps: The number of steps in a second.
        bridge: What a game behind a socket said about itself.
        seed: The seed that the env was reset with.
        reset_options: The options that the env was reset with.
        start: Reset options that give the same beginning without the env's callbacks.
        policy: The name of the policy that played.
        expert: The name of the expert that played or gave labels.
        human: The name of the human who played.
        round: The DAgger round in which it was collected.
        beta: The chance that the expert acted at each step, in DAgger.
        parent_id: For a branch, the id of the episode that it branched from.
        parent_step: The step at which it left its parent, counted before any trim.
        imported_from: Where it was imported from.
        lacks_final_observation: Whether its source lacked the observation after the last step.
        lacks_actions: Whether it has only observations, as plain video does.
        sparse_columns: The observation columns that are absent at some steps.
        lossy_columns: The columns that have ever been through a lossy codec.
        metadata: The user's own facts.
        end_reason: Why it ended: "terminated", "truncated", "interrupted" or "error".
        success: Whether it succeeded.
        error: The message of the error that ended it.
        tags: Its tags.
        note: A curator's note.
        captions: The captions of its steps.
        offset: The number of stored steps that are hidden before its first step.
        trimmed_end: The number of stored steps that are hidden after its last step.
        withheld_steps: How many of the first hidden steps were published without observations.
        relabelled: For "expert" and "rewards", if they were replaced: `by` what, `at` what time,
            and over which `steps`.
    """

    id: Id
    length: Steps = 0
    mode: Mode = "agent"
    task: str | None = None
    started_at: float | None = None

    # How to make the env again. The dicts are in the form of `schemas.plain`.
    env_id: str | None = None
    env_args: dict[str, Any] = {}
    wrappers: tuple[str, ...] = ()
    max_steps: Count | None = None
    rules_version: str | None = None
    ticks_per_step: Count | None = None
    fps: float | None = None
    bridge: dict[str, Any] | None = None
    seed: Annotated[int, msgspec.Meta(ge=0)] | None = None
    reset_options: dict[str, Any] | None = None
    start: dict[str, Any] | None = None

    policy: str | None = None
    expert: str | None = None
    human: str | None = None
    round: Count | None = None
    beta: float | None = None

    parent_id: Id | None = None
    parent_step: Count | None = None
    imported_from: str | None = None
    lacks_final_observation: bool = False
    lacks_actions: bool = False
    sparse_columns: tuple[str, ...] = ()
    lossy_columns: tuple[str, ...] = ()
    metadata: dict[str, Any] = {}

    end_reason: EndReason = "interrupted"
    success: bool | None = None
    error: str | None = None

    tags: tuple[str, ...] = ()
    note: str | None = None
    captions: tuple[Caption, ...] = ()
    offset: Steps = 0
    trimmed_end: Steps = 0
    withheld_steps: Steps = 0
    relabelled: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if self.seed is not None:
            checked_seed(self.seed)
        if self.fps is None and (rate := implied_rate(self.ticks_per_step, self.metadata)):
            msgspec.structs.force_setattr(self, "fps", rate)

    def __len__(self) -> int:
        return self.length

    @property
    def from_real_game(self) -> bool:
        """Whether a real game played it. A served built-in world reports its rules' version."""
        return self.bridge is not None and "rules_version" not in self.bridge

    @property
    def _first_own_step(self) -> int:
        """The first recorded step that is not a branch's copy of its parent's steps."""
        return 0 if self.imported_from else self.parent_step or 0

    @property
    def observation_count(self) -> int:
        """The number of observations. It is `length` + 1, unless the last is missing."""
        return self.length + (not self.lacks_final_observation or self.trimmed_end > 0)

    @property
    def recorded_length(self) -> int:
        """The number of stored steps, including the hidden steps."""
        return self.offset + self.length + self.trimmed_end


class RowSource(Protocol):
    """Reads the stored columns of one episode."""

    def read(self, column: Column, start: int, stop: int) -> NDArray[Any]:
        """Read and verify a range of rows into a new array. JSON is left as text."""

    def present(self, column: Column, start: int, stop: int) -> NDArray[np.bool_]:
        """Say which rows in a range hold a value."""

    def block_end(self, start: int) -> int:
        """Return the end of the block of rows that holds this row. A block fits in memory."""

    def of_layer(self, layer: Layer) -> "RowSource":
        """Return a source of the same rows in a layer's column."""

    @property
    def total_reward(self) -> float | None:
        """The total reward of all the stored steps, if the log has it."""

    def require_rows(self) -> None:
        """Check that the shard has as many rows as the log says, before allocating for them."""

    def at(self, offset: int) -> "RowSource":
        """Return a source whose row 0 is this stored row."""


class Episode(EpisodeRecord, frozen=True, kw_only=True, dict=True):
    """A stored episode, which has T = `len(episode)` steps and T + 1 observations.

    Row t holds observation t and what was done after seeing it. `episode["obs_rgb"]` reads a whole
    column as a NumPy array, and `array` reads part of a column. The episode's facts are its
    attributes, including the facts that `annotate` has added. A fact that is unknown is None.

    Attributes:
        spec: The spaces and codecs of its store.
        layers: The `Layer` of each column or fact that was computed later, by name.
    """

    spec: Spec
    _rows: RowSource
    layers: Mapping[str, Layer] = {}
    # The stored form of the facts that its attributes show as Python values.
    _plain: dict[str, Any] = {}

    @classmethod
    def _of(
        cls, record: EpisodeRecord, spec: Spec, rows: RowSource, layers: Mapping[str, Layer]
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
                return None  # Other episodes have this fact, and an unknown fact is None.
        raise AttributeError(f"An episode has no fact {name!r}. Columns are read as episode[key].")

    def __getitem__(self, key: str) -> NDArray[Any]:
        return self.array(key)

    @property
    def record(self) -> EpisodeRecord:
        """The episode's facts in their stored form, without its columns."""
        facts = {name: getattr(self, name) for name in EpisodeRecord.__struct_fields__}
        return EpisodeRecord(**facts | self._plain)

    @property
    def added_facts(self) -> dict[str, Any]:
        """The facts that `annotate` has added, in the form that JSON can hold."""
        return {name: layer.value for name, layer in self.layers.items() if not layer.recipe.type}

    @property
    def labelling_model(self) -> str | None:
        """The name of the model that labelled the episode, or None if it is not model-labelled."""
        return str(self._labelling.setting("model")) if self._labelling else None

    @property
    def total_reward(self) -> float | None:
        """The sum of the rewards of the steps that it shows, or None if they are unknown."""
        if self.length == self.recorded_length and self._rows.total_reward is not None:
            return self._rows.total_reward
        return total_of(self["rewards"])

    @property
    def untrimmed(self) -> "Episode":
        """The same episode with its hidden steps shown, and without its captions."""
        whole = {"length": self.recorded_length, "offset": 0, "trimmed_end": 0, "captions": ()}
        return msgspec.structs.replace(self, **whole, _rows=self._rows.at(0))

    @property
    def transitions(self) -> "Episode":
        """The same episode, without a last step whose next observation is missing."""
        cut = self.length + 1 - self.observation_count
        shorter = {"length": self.length - cut, "trimmed_end": self.trimmed_end + cut}
        return msgspec.structs.replace(self, **shorter)

    def rows_of(self, column: Column) -> int:
        return self.observation_count if column.per_observation else self.length

    def keys(self) -> list[str]:
        """Return the names of the episode's columns."""
        return [key for key in self.spec.columns if key in self]

    def array(self, key: str, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """Read a range of a column's rows as a NumPy array.

        Args:
            key: The column's name. "info.NAME" reads the number NAME from each info, and gives NaN
                where an info lacks it.
            start: The first row. As in a slice, a negative number counts from the end.
            stop: The row after the last. The default is the end of the column.

        Example:
            episode = demoreel.open("data/wood")[0]
            frames = episode.array("obs_rgb", 10, 20)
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
        """Return a bool for each row of a column, which says whether the row holds a value.

        A row that holds no value reads as NaN, -1, None or 0.

        Args:
            key: The column's name.
            start: The first row.
            stop: The row after the last. The default is the end of the column.

        Example:
            episode = demoreel.open("data/wood")[0]
            print(episode.present("human_controls").any())
        """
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
        """Return a DataFrame with a row for each step. Each value of a vector gets a column.

        Args:
            keys: The columns to include. The default is every column that holds values, except
                pictures and other frames.

        Example:
            table = demoreel.open("data/wood")[0].to_pandas(["rewards", "label_controls"])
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

    def _rows_for(self, column: Column) -> RowSource:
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
        # Where captions overlap, the shortest wins, because it is the most specific.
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
        # Read one row to verify the shape before allocating.
        if column.nbytes * (stop - start) > 2**24:
            self.array(f"executed{suffix}", start, start + 1)
        label = column.absent(stop - start)
        for stream, rows in present.items():
            if stream == "model" and rows.any():
                label[rows] = model_labels(self, column, start, stop)[rows]
            elif rows.any():
                label[rows] = self.array(stream + suffix, start, stop)[rows]
        return label


def notebooks() -> ModuleType:
    """Import the notebook module on first use. It needs packages that lie above this folder."""
    return import_module("demoreel.notebooks")


def total_of(rewards: NDArray[Any]) -> float | None:
    """Sum rewards exactly, so that the total does not depend on how the rows were grouped."""
    is_known = len(rewards) and (np.abs(rewards) < 1e290).all()
    return math.fsum(rewards.tolist()) if is_known else None
