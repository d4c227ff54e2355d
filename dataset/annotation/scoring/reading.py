"""Reads an episode for the scorer, as a row of observations and a row of controls for each step."""

import math
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from demoreel.dataset.annotation.cameras import frames_of, shrunk
from demoreel.dataset.storage.caches import cache_folder, digest_of, filling
from demoreel.dataset.store import Store, reader_of
from demoreel.schemas.arguments import names_in
from demoreel.schemas.cameras import photos_of
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError
from demoreel.schemas.spec import Spec

Floats = NDArray[np.float32]

_WHOLE, _MIDDLE = 8, 6  # The sides of a photo's two thumbnails. A player aims with the middle.
_PHOTO_VALUES = 3 * (_WHOLE**2 + _MIDDLE**2)
_MOST_SEEN, _MOST_CONTROLS = 4096, 128  # The most values in one step.


@dataclass(frozen=True)
class Reading:
    """The observations and the controls, with a row for each step. An absent value is NaN."""

    seen: Floats
    controls: Floats


@dataclass(frozen=True)
class Reader:
    """Reads episodes. Decoding photos is slow, so their thumbnails are cached until `forget`."""

    columns: tuple[Column, ...]
    cache: Path

    @classmethod
    def of(cls, store: Store, keys: str | Sequence[str] | None) -> Self:
        """Make a reader of `keys`, or by default of the photos and the short vectors."""
        spec = store.spec
        if keys is None:
            vectors = (c for c in spec.with_role("observation") if c.is_numeric and not c.is_frame)
            columns = tuple(dict.fromkeys([*photos_of(spec), *vectors]))
        else:
            columns = tuple(map(spec.column, dict.fromkeys(names_in("keys", keys, "obs_state"))))
        if not (columns and all(column.is_numeric for column in columns)):
            raise InputError(
                "Scoring needs observations that are 8-bit photos or numbers. Name some as keys, "
                "such as a column that `annotate` has added."
            )
        if (width := sum(map(_width_of, columns))) > _MOST_SEEN:
            raise InputError(
                f"The observations have {width:,} values a step, and the limit for scoring is "
                f"{_MOST_SEEN:,}. A photo counts for {_PHOTO_VALUES}. Name fewer as keys."
            )
        return cls(columns, cache_folder("scoring", str(store.path)))

    def for_rollouts(self, rollouts: Store, spec: Spec) -> Self:
        """Make a reader of the rollouts, whose columns may have other names and picture sizes."""
        columns = []
        for column in self.columns:
            alike = [c for c in rollouts.spec.with_role("observation", "layer") if _fits(c, column)]
            if len(named := [each for each in alike if each.name == column.name] or alike) != 1:
                raise InputError(
                    f"The rollouts in {rollouts.path} have nothing like {column.name}. Record them "
                    "in the env of the demonstrations, or name the keys that both have."
                )
            columns += named
        if _control_shapes(rollouts.spec) != _control_shapes(spec):
            raise InputError(
                f"The rollouts in {rollouts.path} have other actions than the demonstrations. "
                "Record them in the same env."
            )
        return replace(self, columns=tuple(columns))

    @property
    def widths(self) -> list[int]:
        return list(map(_width_of, self.columns))

    @property
    def in_photos(self) -> NDArray[np.bool_]:
        """A mask of the observed values that come from photos."""
        return np.repeat([column.is_image for column in self.columns], self.widths)

    def __call__(self, episode: Episode) -> Reading:
        seen = np.hstack([self._seen(episode, column) for column in self.columns])
        return Reading(seen, _controls(episode))

    def forget(self) -> None:
        shutil.rmtree(self.cache, ignore_errors=True)

    def _seen(self, episode: Episode, column: Column) -> Floats:
        steps = len(episode)
        if column.is_image:
            values = self._thumbnails(episode, column).astype(np.float32)
        else:
            values = _finite(episode.array(column.name, 0, steps))
        values[~episode.present(column.name, 0, steps)] = np.nan
        return values

    def _thumbnails(self, episode: Episode, column: Column) -> NDArray[np.uint8]:
        source = reader_of(episode, column).place.shard, episode.id, column.name
        path = self.cache / f"{digest_of((source, episode.offset, len(episode)))}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(path))
        rows = np.empty((len(episode), _PHOTO_VALUES), np.uint8)
        for at, frame in enumerate(frames_of(episode, column.name, range(len(episode)))):
            image = Image.fromarray(frame)
            both = shrunk(image, _WHOLE), shrunk(image, _MIDDLE, 0.25)
            rows[at] = np.rint(255 * np.concatenate(both, axis=None))
        with suppress(OSError), filling(path) as draft:  # The cache only saves time.
            np.save(draft, rows)
        return rows


def _controls(episode: Episode) -> Floats:
    """Return the labels, which a policy learns. A step with no label has its executed controls."""
    parts, labelled = [np.empty((len(episode), 0), np.float32)], episode["label_mask"]
    for leaf in episode.spec.control_leaves:
        if episode.spec.column(done := leaf.column("executed_controls")).is_numeric:
            values = _finite(episode[done])
            values[~episode.present(done)] = np.nan
            values[labelled] = _finite(episode[leaf.column("label_controls")])[labelled]
            parts.append(values)
    return np.hstack(parts)[:, :_MOST_CONTROLS]


def _finite(rows: NDArray[Any]) -> Floats:
    with np.errstate(over="ignore"):
        values = rows.reshape(len(rows), -1).astype(np.float32)
    return np.where(abs(values) < 1e15, values, np.float32("nan"))  # So that squares are finite.


def _width_of(column: Column) -> int:
    return _PHOTO_VALUES if column.is_image else math.prod(column.shape)


def _fits(column: Column, other: Column) -> bool:
    return column.is_image if other.is_image else column.is_numeric and column.shape == other.shape


def _control_shapes(spec: Spec) -> list[tuple[int, ...]]:
    return [column.shape for column in spec.controls_of("executed")]
