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
    """How one key is scaled. It is served as (value - state - shift) / scale.

    Attributes:
        shift: A number, or nested lists with a number for each value.
        scale: The divisor, in the same form.
        relative_to: The observation whose present value is the state, or None for no state.
        places: For each of the key's values, its index in the state, or None if it is absolute.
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
    """Scales values as a `WindowDataset` did, and back again, without needing the store.

    Get it from `data.normalizer` or `Normalizer.load`, and save it beside your model. It also
    records the dataset's windows and spaces, so that `ChunkPolicy` can prepare the same batches.

    Args:
        format: The version of the saved file's format.
        scalings: The scaling of each key that is scaled.
        windows: The offsets at which each key is served.
        shapes: The shape of each tensor in a sample.
        lacking: In a padded mix, the type of each observation and mask that only other stores have.
        pad: How the dataset filled steps outside an episode: "zeros" or "edge".
        is_tokenized: Whether the dataset tokenized its text.
        spec: The store's spaces and codecs.

    Example:
        data = demoreel.WindowDataset("data/wood", keys=["obs_pose"], normalize="mean")
        pose = data.normalizer.invert("obs_pose", data[0]["obs_pose"])
    """

    format: int = _FORMAT
    scalings: Mapping[str, Scaling]
    windows: Mapping[str, tuple[int, ...]] = {}
    shapes: Mapping[str, tuple[int, ...]] = {}
    lacking: Mapping[str, str] = {}
    pad: Literal["zeros", "edge"] = "zeros"
    is_tokenized: bool = False
    spec: Spec

    def __repr__(self) -> str:
        return f"<Normalizer of {', '.join(self.scalings) or 'no key'}>"

    def apply(self, key: str, values: Any, state: Any = None) -> Any:
        """Scale one key's values as the dataset did. A key that is not scaled is unchanged.

        Args:
            key: The name of the column.
            values: An array, or a tensor on any device.
            state: For a relative key, the unscaled observation that it is relative to, with a row
                for each chunk.

        Example:
            data = demoreel.WindowDataset("data/wood", keys=["obs_pose"], normalize="range")
            scaled = data.normalizer.apply("obs_pose", demoreel.open("data/wood")[0]["obs_pose"])
        """
        if not (scaling := self._scaling(key)):
            return values
        values = _as_floats(values)
        origin = _like(values, scaling.shift) + _origin(key, scaling, values, state)
        return (values - origin) / _like(values, scaling.scale)

    def invert(self, key: str, values: Any, state: Any = None) -> Any:
        """Undo `apply`, for example to turn a model's predictions into real actions.

        Args:
            key: The name of the column.
            values: The scaled values, as an array or a tensor on any device.
            state: For a relative key, the unscaled observation that it is relative to, with a row
                for each chunk.

        Example:
            data = demoreel.WindowDataset("data/wood", keys=["label_controls"], normalize="range")
            controls = data.normalizer.invert("label_controls", data[0]["label_controls"])
        """
        if not (scaling := self._scaling(key)):
            return values
        values = _as_floats(values)
        origin = _like(values, scaling.shift) + _origin(key, scaling, values, state)
        return values * _like(values, scaling.scale) + origin

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the normalizer to a JSON file, atomically.

        Args:
            path: The file to write or replace.

        Example:
            data = demoreel.WindowDataset("data/wood", keys=["obs_pose"], normalize="mean")
            data.normalizer.save("normalizer.json")
        """
        replace_durably(Path(path).expanduser(), msgspec.json.format(msgspec.json.encode(self)))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a normalizer from a file that `save` wrote.

        Args:
            path: The JSON file.

        Example:
            data = demoreel.WindowDataset("data/wood", keys=["obs_pose"], normalize="mean")
            data.normalizer.save("normalizer.json")
            normalizer = demoreel.Normalizer.load("normalizer.json")
        """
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
    """Convert to float32, unless the values are float64."""
    if hasattr(values, "new_tensor"):
        return values if values.is_floating_point() and values.itemsize == 8 else values.float()
    array: NDArray[Any] = np.asarray(values)
    return array if array.dtype == np.float64 else array.astype(np.float32, copy=False)


def _like(values: Any, numbers: Any) -> Any:
    """Convert numbers to the type and the device of `values`."""
    if not hasattr(values, "new_tensor"):
        return np.asarray(numbers, values.dtype)
    return numbers.to(values) if hasattr(numbers, "new_tensor") else values.new_tensor(numbers)
