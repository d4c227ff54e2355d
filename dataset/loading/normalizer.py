"""How a dataset's values were scaled for a model, in a form that is saved beside that model."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.storage.disk import replace_durably
from demoreel.schemas.errors import InputError, UnknownKeyError, choices
from demoreel.schemas.spec import Spec

_FORMAT = 1


class Scaling(msgspec.Struct, frozen=True, omit_defaults=True):
    """A key is served as (value - state - shift) / scale.

    `shift` and `scale` are numbers, or nested lists of them. The state is the present value of the
    observation `relative_to`. `places` has its index for each of the key's values, or None.
    """

    shift: Any = 0.0
    scale: Any = 1.0
    relative_to: str | None = None
    places: tuple[int | None, ...] = ()

    def __post_init__(self) -> None:
        shift, scale = np.array(self.shift, float), np.array(self.scale, float)
        if not (np.isfinite(shift).all() and np.isfinite(scale).all() and scale.all()):
            raise ValueError("a shift or a scale is not a finite number, or a scale is zero")


class Normalizer(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """Scales values as a `WindowDataset` did, and back. It needs no store.

    A dataset has one as `normalizer`. It also holds the dataset's windows and spaces, so that
    `ChunkPolicy` can give a model the same batches when it plays.
    """

    format: int = _FORMAT
    scalings: Mapping[str, Scaling]
    windows: Mapping[str, tuple[int, ...]] = {}  # Each key's offsets.
    shapes: Mapping[str, tuple[int, ...]] = {}  # Of each tensor in a sample.
    # In a padded mix, the type of each observation and mask that only other stores have.
    lacking: Mapping[str, str] = {}
    pad: Literal["zeros", "edge"] = "zeros"
    is_tokenized: bool = False
    spec: Spec

    def __repr__(self) -> str:
        return f"<Normalizer of {', '.join(self.scalings) or 'no key'}>"

    def apply(self, key: str, values: Any, state: Any = None) -> Any:
        """Scale an array or a tensor of one key's values. A key that is not scaled stays as it is.

        For a relative key, `state` is the observation that it is relative to, not scaled, with a
        row for each chunk.
        """
        if not (scaling := self._scaling(key)):
            return values
        values = _as_floats(values)
        origin = _like(values, scaling.shift) + _origin(key, scaling, values, state)
        return (values - origin) / _like(values, scaling.scale)

    def invert(self, key: str, values: Any, state: Any = None) -> Any:
        """Undo `apply`, as for the actions that a model predicts."""
        if not (scaling := self._scaling(key)):
            return values
        values = _as_floats(values)
        origin = _like(values, scaling.shift) + _origin(key, scaling, values, state)
        return values * _like(values, scaling.scale) + origin

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON. The file appears whole or not at all."""
        replace_durably(Path(path).expanduser(), msgspec.json.format(msgspec.json.encode(self)))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file that `save` wrote."""
        try:
            text = Path(path).expanduser().read_text("utf-8-sig")
            if (found := msgspec.json.decode(text)["format"]) != _FORMAT:
                raise ValueError(f"its format is {found!r}, which needs a newer demoreel")
            return msgspec.json.decode(text, type=cls)
        except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
            raise InputError(
                f"{path} cannot be read: {error}. Give a file that `data.normalizer.save` wrote."
            ) from error

    def _scaling(self, key: str) -> Scaling | None:
        if key not in self.scalings and key not in self.windows:
            known = {*self.scalings, *self.windows}
            raise UnknownKeyError(f"The dataset had no key {key!r}. {choices(key, sorted(known))}")
        return self.scalings.get(key)


def _origin(key: str, scaling: Scaling, values: Any, state: Any) -> Any:
    if scaling.relative_to is None:
        return 0
    if state is None:
        raise InputError(f"{key} is relative to {scaling.relative_to}. Give that as state=.")
    used = [place for place in scaling.places if place is not None]
    origin = _like(values, state)[..., [used[0] if at is None else at for at in scaling.places]]
    origin = origin * _like(values, [at is not None for at in scaling.places])
    return origin[..., None, :] if 1 < origin.ndim < values.ndim else origin


def _as_floats(values: Any) -> Any:
    """In float32, unless they are float64."""
    if hasattr(values, "new_tensor"):
        return values if values.is_floating_point() and values.itemsize == 8 else values.float()
    array: NDArray[Any] = np.asarray(values)
    return array if array.dtype == np.float64 else array.astype(np.float32, copy=False)


def _like(values: Any, numbers: Any) -> Any:
    """With the type of `values`, and on their device."""
    if not hasattr(values, "new_tensor"):
        return np.asarray(numbers, values.dtype)
    return numbers.to(values) if hasattr(numbers, "new_tensor") else values.new_tensor(numbers)
