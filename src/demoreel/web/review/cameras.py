"""Draws an observation's photos, depths, labels and stacks as pictures."""

import colorsys
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.columns import Column
from demoreel.schemas.pictures import any_channel_axis, channel_axis
from demoreel.schemas.spaces import ArraySpace
from demoreel.schemas.spec import Spec
from demoreel.web.review.objects import overlays_of
from demoreel.web.review.wording import shown_name

Kind = Literal["colour", "grey", "depth", "labels"]
Pixels = NDArray[np.uint8]

_MOST_TILES = 36  # Only this many pictures of a stack are shown.
_FEWEST_PIXELS = 64  # A smaller grid, such as MiniGrid's, is symbols and not a photo.
_NEAR_TO_FAR = [(253, 240, 170), (245, 150, 75), (190, 65, 110), (85, 35, 125), (12, 12, 40)]
_DEPTH_COLOURS = np.stack(
    [np.interp(np.linspace(0, 4, 256), range(5), part) for part in np.transpose(_NEAR_TO_FAR)], 1
).astype(np.uint8)


def _label_colour(label: int) -> list[float]:
    """Choose a label's colour by the golden ratio, so that close numbers get distant hues."""
    shade = (0.45 + label % 3 * 0.15, 0.95 - label % 2 * 0.25) if label else (0, 0.1)
    return [255 * part for part in colorsys.hsv_to_rgb(label * 0.618034 % 1, *shade)]


_LABEL_COLOURS = np.array([_label_colour(label) for label in range(256)]).astype(np.uint8)


@dataclass(frozen=True)
class CameraView:
    column: str
    name: str
    kind: Kind
    shape: tuple[int, ...]
    bounds: tuple[float, float]
    is_layer: bool

    @property
    def size(self) -> tuple[int, ...]:
        """The height and width of its picture."""
        return self._sheet(np.broadcast_to(np.uint8(0), self.shape)).shape[:2]

    def picture(self, frame: NDArray[Any]) -> Pixels:
        sheet = self._sheet(frame)
        if self.kind == "labels":
            return np.asarray(_LABEL_COLOURS.take(sheet.astype(np.uint8), axis=0))
        if self.kind == "depth":
            # The root spends more of the colours on what is near.
            levels = (np.sqrt(self._shares(sheet)) * 255).astype(np.uint8)
            return np.asarray(_DEPTH_COLOURS.take(levels, axis=0))
        if sheet.dtype != np.uint8:
            sheet = np.rint(self._shares(sheet) * 255).astype(np.uint8)
        return np.ascontiguousarray(sheet if self.kind == "colour" else np.dstack([sheet] * 3))

    def value_at(self, frame: NDArray[Any], x: float, y: float) -> tuple[int, int, NDArray[Any]]:
        """Return the column, row and stored value of a pixel. `x` and `y` are from 0 to 1."""
        sheet = self._sheet(frame)
        row, column = (min(int(at * n), n - 1) for at, n in zip((y, x), sheet.shape, strict=False))
        return column, row, np.asarray(sheet[row, column])

    def _sheet(self, frame: NDArray[Any]) -> NDArray[Any]:
        """Lay out the planes or pictures of a stack in rows."""
        if self.kind == "colour":
            last = np.moveaxis(frame, channel_axis(self.shape) or -1, -1)[..., :3]
            tiles = last.reshape(-1, *last.shape[-3:])
        else:
            first = np.moveaxis(frame, -1, -3) if any_channel_axis(self.shape) == -1 else frame
            tiles = first.reshape(-1, *first.shape[-2:])
        if len(tiles := tiles[:_MOST_TILES]) == 1:
            return np.asarray(tiles[0])
        across = len(tiles) if len(tiles) <= 3 else math.ceil(math.sqrt(len(tiles)))
        blanks = [np.zeros_like(tiles[0])] * (-len(tiles) % across)
        whole = [*tiles, *blanks]
        return np.vstack(
            [np.hstack(whole[at : at + across]) for at in range(0, len(whole), across)]
        )

    def _shares(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """Scale values from 0 to 1 by the space's bounds, or by the frame's if those are huge."""
        numbers, (low, high) = values.astype(np.float32), self.bounds
        if not high - low < 2**15 and (finite := numbers[np.isfinite(numbers)]).size:
            low, high = float(finite.min()), float(finite.max())
        with np.errstate(all="ignore"):
            shares = np.nan_to_num((numbers - low) / (high - low or 1), nan=1)
        return np.asarray(np.clip(shares, 0, 1))


@lru_cache(4)
def cameras_of(spec: Spec) -> dict[str, CameraView]:
    """Map each column that can be drawn to its camera, with photos first."""
    found = []
    for column in spec.with_role("observation", "layer"):
        if column.is_frame and len(column.shape) >= 2 and column.name not in overlays_of(spec):
            is_layer = column.role == "layer"
            space = None if is_layer else spec.observation_leaves[column.part].space
            low, high = space.bounds() if isinstance(space, ArraySpace) else (-np.inf, np.inf)
            bounds = float(np.min(low)), float(np.max(high))
            found.append(
                CameraView(
                    column.name, shown_name(column), _kind(column), column.shape, bounds, is_layer
                )
            )
    order = ("colour", "grey", "depth", "labels")
    return {camera.column: camera for camera in sorted(found, key=lambda c: order.index(c.kind))}


def _kind(column: Column) -> Kind:
    shape, dtype, axis = column.shape, column.dtype, channel_axis(column.shape)
    # Four channels that come first are more often a stack of grey frames than RGBA.
    has_colours = axis is not None and (shape[axis] == 3 or (shape[axis], axis) == (4, -1))
    if has_colours and dtype == np.uint8:
        return "colour" if math.prod(shape) >= 3 * _FEWEST_PIXELS else "labels"
    if column.holds == "photo":
        return "colour" if has_colours else "grey"
    return "depth" if dtype.kind == "f" or column.holds == "depth" else "labels"
