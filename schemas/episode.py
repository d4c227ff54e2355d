"""An episode: the facts about it, and its columns."""

from functools import cached_property
from typing import Annotated, Any, Literal, Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.columns import CAPTION, Column, Mode
from demoreel.schemas.errors import DamageError, InputError
from demoreel.schemas.labels import labelled_steps
from demoreel.schemas.minecraft import TICKS_PER_SECOND
from demoreel.schemas.plain import from_json, from_plain
from demoreel.schemas.spec import Spec

EndReason = Literal["terminated", "truncated", "interrupted", "error"]
# Ids name folders, so their form is all that stands between a store and paths outside it.
Id = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{16}$", max_length=16)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
Steps = Annotated[int, msgspec.Meta(ge=0, le=2**31 - 1)]  # Three years, at 20 a second.

_PLAIN_FACTS = ("env_args", "reset_options", "start", "metadata")

ALIKE_RATES = 0.002  # Rates that differ by less than this share count as one: 29.97 is 30.


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**64:
        raise InputError(f"A seed is a whole number from 0 to 2**64 - 1, not {seed!r}.")
    return int(seed)


def rate_of(ticks_per_step: int | None, metadata: dict[str, Any], fps: Any) -> float | None:
    """An episode's steps a second, from those of its facts that can say."""
    if ticks_per_step:
        return TICKS_PER_SECOND / ticks_per_step
    said: list[Any] = [metadata.get("fps"), fps]
    return next((float(r) for r in said if type(r) in (int, float) and 0.01 <= r <= 1000), None)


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
    fps: float | None = None  # The env's steps a second, where it has no ticks.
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

    def __len__(self) -> int:
        return self.length

    @property
    def from_real_game(self) -> bool:
        """The built-in world is the same whether or not it was served, and says so."""
        return self.bridge is not None and "rules_version" not in self.bridge

    @property
    def steps_per_second(self) -> float | None:
        """From Minecraft's ticks, or else from `fps` in its metadata, or else the env's `fps`."""
        return rate_of(self.ticks_per_step, self.metadata, self.fps)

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

    def require_rows(self) -> None:
        """Refuse a length that the stored columns do not bear out, before room is made for it."""

    def at(self, offset: int) -> "Rows":
        """The same, with that stored row as the first."""


class Episode(EpisodeRecord, frozen=True, kw_only=True, dict=True):
    """A stored episode of T = `len(episode)` steps and T + 1 observations.

    Row t holds observation t and what was done after seeing it. `episode["obs_rgb"]` reads a whole
    column as a NumPy array, and `array` reads part of one. The facts are attributes.
    """

    spec: Spec
    _rows: Rows
    _plain: dict[str, Any] = {}  # The stored form of the facts that it shows as Python values.

    @classmethod
    def _of(cls, record: EpisodeRecord, spec: Spec, rows: Rows) -> "Episode":
        facts = msgspec.structs.asdict(record)
        plain = {name: facts[name] for name in _PLAIN_FACTS}
        values = {name: from_plain(value) for name, value in plain.items()}
        return cls(**facts | values, spec=spec, _rows=rows, _plain=plain)

    def __repr__(self) -> str:
        return f"<Episode {self.id}: {self.length} steps, {self.mode}, {self.end_reason}>"

    def __hash__(self) -> int:
        return hash(self.id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Episode) and self.record == other.record

    def __contains__(self, key: object) -> bool:
        return key in self.spec.columns

    def __getitem__(self, key: str) -> NDArray[Any]:
        return self.array(key)

    @property
    def record(self) -> EpisodeRecord:
        """The facts alone, as they are stored."""
        facts = {name: getattr(self, name) for name in EpisodeRecord.__struct_fields__}
        return EpisodeRecord(**facts | self._plain)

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
        return list(self.spec.columns)

    def array(self, key: str, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """Rows `start` to `stop` of a column, counted as in a slice."""
        if not isinstance(key, str):
            raise InputError(f"An episode is indexed by column, as in episode['rewards'][{key}].")
        column = self.spec.column(key)
        rows = range(self.rows_of(column))[start:stop]
        start, stop = rows.start, rows.start + len(rows)
        self._rows.require_rows()
        if key.startswith("label_"):
            return self._label(column, start, stop)
        if column == CAPTION:
            return self._captions(start, stop)
        values = self._rows.read(column, start, stop)
        if key == "seen_step" and self.offset:
            values = np.maximum(values - self.offset, -1)
        return self._parsed(key, values) if column.type == "json" else values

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
    def _labelled(self) -> dict[str, NDArray[np.bool_]]:
        return labelled_steps(self)

    def _label(self, column: Column, start: int, stop: int) -> NDArray[Any]:
        present = {stream: steps[start:stop] for stream, steps in self._labelled.items()}
        if column.name == "label_mask":
            return np.asarray(np.any(list(present.values()), axis=0))
        if column.nbytes * (stop - start) > 2**24:  # One stored row shows if that shape is true.
            self.array(column.name.replace("label", "executed", 1), start, start + 1)
        label = column.absent(stop - start)
        for stream, rows in present.items():
            if rows.any():
                label[rows] = self.array(column.name.replace("label", stream, 1), start, stop)[rows]
        return label
