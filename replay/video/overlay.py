"""Draws one step's controls over its frame."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from demoreel.schemas.schemes import Key, Scheme

_SOURCE_COLOURS = {"agent": (96, 165, 250), "human": (74, 222, 128), "expert": (251, 191, 36)}
_SOURCE_COLOURS["model"] = (192, 132, 252)
_SHADE = (15, 18, 24, 170)
_INK = (15, 18, 24)
_PAPER = (240, 242, 245)
_ROWS = 18  # The picture's height, in keys.
_KEYS_PER_DEGREE = 0.35
_CLUSTER = "QWEASD"  # These keys are drawn as they lie on the keyboard.
_LONGEST = 120  # Characters in a label.


@dataclass(frozen=True)
class Legend:
    """Who acted, where the episode stands, and what was done: text, or a scheme's controls."""

    source: str
    progress: str
    done: str | tuple[Scheme, NDArray[Any]]
    command: str = ""
    caption: str = ""


def draw_overlay(picture: Image.Image, legend: Legend) -> None:
    pen = _Pen(picture, _SOURCE_COLOURS.get(legend.source, _PAPER))
    if legend.source:
        pen.key(legend.source, 0.3, 0.3, 3, lit=True)
    pen.label(legend.progress, 3.5 if legend.source else 0.3, 0.3)
    for line, text in enumerate(filter(None, (legend.caption, legend.command))):
        pen.label(text, 0.3, 1.4 + 1.1 * line)
    if isinstance(legend.done, str):
        pen.label(legend.done, 0.3, _ROWS - 3)
    else:
        _draw_keys(pen, *legend.done)
        _draw_mouse(pen, *legend.done)


def _draw_keys(pen: "_Pen", scheme: Scheme, controls: NDArray[Any]) -> None:
    """Draw the keyboard on the left, and the mouse's buttons and any choice on the right."""
    down = scheme.keys_down(controls)
    keys = [key for key in scheme.keys if key.name in down]
    cluster = {key: place for key in keys if (place := _place_in_cluster(key)) is not None}
    on_mouse = [key for key in keys if key.codes[:1] and key.codes[0].startswith("Mouse")]
    others = [key for key in keys if key not in cluster and key not in on_mouse]
    top = _ROWS - 2 - 1.1 * (len(others) + 2)
    for key, place in cluster.items():
        pen.key(
            _CLUSTER[place],
            0.3 + 1.1 * (place % 3),
            top + 1.1 * (place // 3),
            1,
            bool(down[key.name]),
        )
    for row, key in enumerate(others, 2):
        pen.key(_short(key), 0.3, top + 1.1 * row, 3.2, bool(down[key.name]))
    for row, key in enumerate([*reversed(on_mouse), *filter(None, [scheme.chosen(controls)])], 1):
        pen.key(
            _short(key),
            pen.columns - 3.6,
            _ROWS - 2 - 1.1 * row,
            3.3,
            bool(down.get(key.name, True)),
        )


def _place_in_cluster(key: Key) -> int | None:
    return next((at for at, letter in enumerate(_CLUSTER) if f"Key{letter}" in key.codes), None)


def _short(key: Key) -> str:
    return key.name.replace("_", " ")[:10]


def _draw_mouse(pen: "_Pen", scheme: Scheme, controls: NDArray[Any]) -> None:
    (yaw, pitch), (x, y) = (map(float, scheme.motion(controls, screen)) for screen in (False, True))
    across = yaw * _KEYS_PER_DEGREE + x * pen.columns
    down = pitch * _KEYS_PER_DEGREE + y * _ROWS
    if max(abs(across), abs(down)) > 0.1:
        pen.stroke(*(min(max(reach, -_ROWS), _ROWS) for reach in (across, down)))


class _Pen:
    """Draws in units of one key, so that the overlay suits any size."""

    def __init__(self, picture: Image.Image, colour: tuple[int, int, int]) -> None:
        self._draw = ImageDraw.Draw(picture, "RGBA")
        self._unit = picture.height / _ROWS
        self._font = _font(round(self._unit * 0.58))
        self._colour = colour
        self.columns = picture.width / self._unit

    def key(self, text: str, x: float, y: float, width: float, lit: bool) -> None:
        box = [edge * self._unit for edge in (x, y, x + width, y + 1)]
        self._draw.rounded_rectangle(box, self._unit / 5, self._colour if lit else _SHADE)
        middle = ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)
        self._draw.text(middle, text, _INK if lit else _PAPER, self._font, anchor="mm")

    def label(self, text: str, x: float, y: float) -> None:
        """Draw text on one line, shortened to fit."""
        text, room = " ".join(text[:_LONGEST].split()), (self.columns - x - 1) * self._unit
        while len(text) > 3 and self._font.getlength(text) > room:
            text = text[:-4] + "..."
        self.key(text, x, y, self._font.getlength(text) / self._unit + 0.7, lit=False)

    def stroke(self, across: float, down: float) -> None:
        """Draw a line from the middle of the picture."""
        x, y = self.columns / 2 * self._unit, _ROWS / 2 * self._unit
        tip_x, tip_y, radius = x + across * self._unit, y + down * self._unit, self._unit / 6
        self._draw.line((x, y, tip_x, tip_y), self._colour, round(radius))
        dot = (tip_x - radius, tip_y - radius, tip_x + radius, tip_y + radius)
        self._draw.ellipse(dot, self._colour)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
