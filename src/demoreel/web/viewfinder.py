"""The picture that a player sees: drawn as large as the env can, and encoded for the browser."""

import io
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image

from demoreel.collect.naming import blame
from demoreel.dataset.annotation.cameras import shrunk
from demoreel.schemas.capabilities import DrawsForPlayer, PlayerView, core_of, spec_of
from demoreel.schemas.errors import InputError
from demoreel.schemas.pictures import as_rgb, is_image
from demoreel.web.messages import Display

# Beyond these, drawing, encoding and decoding take a noticeable part of a step.
_MOST_PIXELS = {"sharp": 640_000, "light": 150_000, "recorded": 150_000}
_QUALITY = {"sharp": 88, "light": 60}
_ANOTHER_VIEW = 0.05  # A mean difference between thumbnails, out of 1.
EXACT_PIXELS = 2**16  # A picture of up to so many pixels is sent exactly, and is shown unsmoothed.


@dataclass(frozen=True, eq=False)
class PagePicture:
    rgb: NDArray[np.uint8]
    quality: int | None  # JPEG's, or None for PNG.

    @property
    def aspect(self) -> float:
        return float(self.rgb.shape[1] / self.rgb.shape[0])

    @cached_property
    def encoded(self) -> bytes:
        if self.quality is None:
            return png(self.rgb)
        return bytes(
            simplejpeg.encode_jpeg(self.rgb, self.quality, colorsubsampling="420", fastdct=True)
        )


class Viewfinder:
    """Prefers the env's view for a player, then its `render()`, then the observation's picture."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        inner = core_of(env)
        self._env = env
        self._drawer = inner if isinstance(inner, DrawsForPlayer) else None
        self._aspect = 1.0  # Of what it drew last.
        self._renders = env.render_mode == "rgb_array"
        observes = any(column.is_image for column in spec_of(env).observed)
        if not (self._drawer or self._renders or observes):
            raise InputError(
                "The observation holds no 8-bit picture, so there is nothing to play by. Make the "
                "env with render_mode='rgb_array', as with --env-arg render_mode=rgb_array."
            )

    def look(self, observation: Any, display: Display) -> tuple[PlayerView, PagePicture | None]:
        """There is no picture where the env tells its state in words."""
        recorded = next(_pictures_in(observation), None)
        as_recorded = display.picture == "recorded" and recorded is not None
        try:
            view = self._view(observation, display)
            if view.picture is None and view.words:
                return view, None
            if view.picture is None and self._renders and not as_recorded:
                view = replace(view, picture=next(_pictures_in(self._env.render()), None))
        except Exception as error:
            raise blame("Drawing the env", error) from error
        shown = recorded if as_recorded or view.picture is None else view.picture
        if shown is None:
            raise InputError("The env's render() gave no 8-bit picture to play by.")
        rgb = as_rgb(shown).copy()  # The env may reuse its buffer.
        is_small = rgb.shape[0] * rgb.shape[1] <= EXACT_PIXELS
        return view, PagePicture(rgb, None if is_small else _QUALITY.get(display.picture))

    def _view(self, observation: Any, display: Display) -> PlayerView:
        if not self._drawer:
            parts = observation if isinstance(observation, Mapping) else {}
            numbers = {k: v for k, v in parts.items() if isinstance(v, int | np.integer)}
            return PlayerView(
                None, bool(numbers.get("ui_mode")), int(numbers.get("equipped_slot", 0))
            )
        tallest = math.sqrt(_MOST_PIXELS[display.picture] / self._aspect)
        view = self._drawer.player_view(display.width, min(display.height, int(tallest)))
        if view.picture is not None:
            self._aspect = view.picture.shape[1] / view.picture.shape[0]
        return view


def recorded_picture(observation: Any) -> NDArray[np.uint8] | None:
    """A copy of the observation's first picture, as RGB."""
    return next((as_rgb(picture).copy() for picture in _pictures_in(observation)), None)


def shows_the_same(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> bool:
    """Whether two pictures are one view, at any size. `render()` may have another camera."""
    first, second = (shrunk(Image.fromarray(picture), 8) for picture in (one, other))
    return bool(abs(first - second).mean() < _ANOTHER_VIEW)


def png(pixels: NDArray[np.uint8]) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def _pictures_in(value: Any) -> Iterator[NDArray[np.uint8]]:
    """With the likeliest first."""
    if isinstance(value, np.ndarray) and is_image(value.shape, value.dtype):
        yield value
    elif isinstance(value, Mapping):
        for part in (value.get("rgb"), value.get("image"), *value.values()):
            yield from _pictures_in(part)
    elif isinstance(value, tuple):
        for part in value:
            yield from _pictures_in(part)
