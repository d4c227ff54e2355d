"""Draws one step's controls over its frame."""

from dataclasses import dataclass
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from demoreel.schemas.controls import MOVE_THRESHOLD, Controls

_SOURCE_COLOURS = {"agent": (96, 165, 250), "human": (74, 222, 128), "expert": (251, 191, 36)}
_SHADE = (15, 18, 24, 170)
_INK = (15, 18, 24)
_PAPER = (240, 242, 245)
_ROWS = 18  # The picture's height, in keys.
_KEYS_PER_DEGREE = 0.35
_LONGEST = 120  # Characters in a label.


@dataclass(frozen=True)
class Legend:
    """Who acted, where the episode stands, and what was done: controls, or an action as text."""

    source: str
    progress: str
    done: Controls | str
    command: str = ""
    caption: str = ""


def draw_overlay(picture: Image.Image, legend: Legend) -> None:
    pen = _Pen(picture, _SOURCE_COLOURS.get(legend.source, _PAPER))
    pen.key(legend.source, 0.3, 0.3, 3, lit=True)
    pen.label(legend.progress, 3.5, 0.3)
    for line, text in enumerate(filter(None, (legend.caption, legend.command))):
        pen.label(text, 0.3, 1.4 + 1.1 * line)
    if isinstance(legend.done, Controls):
        _draw_keys(pen, legend.done)
        _draw_mouse(pen, legend.done)
    else:
        pen.label(legend.done, 0.3, _ROWS - 3)


def _draw_keys(pen: "_Pen", controls: Controls) -> None:
    left, right, top = 0.3, pen.columns - 3.6, _ROWS - 6.3
    pen.key("Q", left, top, 1, controls.drop)
    pen.key("W", left + 1.1, top, 1, controls.move_z > MOVE_THRESHOLD)
    pen.key("E", left + 2.2, top, 1, controls.inventory)
    pen.key("A", left, top + 1.1, 1, controls.move_x < -MOVE_THRESHOLD)
    pen.key("S", left + 1.1, top + 1.1, 1, controls.move_z < -MOVE_THRESHOLD)
    pen.key("D", left + 2.2, top + 1.1, 1, controls.move_x > MOVE_THRESHOLD)
    pen.key("jump", left, top + 2.2, 3.2, controls.jump)
    gait = "sneak" if controls.sneak else "sprint"
    pen.key(gait, left, top + 3.3, 3.2, controls.sneak or controls.sprint)
    if controls.hotbar_slot >= 0:
        pen.key(f"slot {controls.hotbar_slot + 1}", right, top + 1.1, 3.3, lit=True)
    pen.key("attack", right, top + 2.2, 3.3, controls.attack or controls.primary_click)
    pen.key("use", right, top + 3.3, 3.3, controls.use or controls.secondary_click)


def _draw_mouse(pen: "_Pen", controls: Controls) -> None:
    across = controls.yaw_delta * _KEYS_PER_DEGREE + controls.cursor_x_delta * pen.columns
    down = controls.pitch_delta * _KEYS_PER_DEGREE + controls.cursor_y_delta * _ROWS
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
        """On one line, and cut to fit."""
        text, room = " ".join(text[:_LONGEST].split()), (self.columns - x - 1) * self._unit
        while len(text) > 3 and self._font.getlength(text) > room:
            text = text[:-4] + "..."
        self.key(text, x, y, self._font.getlength(text) / self._unit + 0.7, lit=False)

    def stroke(self, across: float, down: float) -> None:
        """From the middle of the picture."""
        x, y = self.columns / 2 * self._unit, _ROWS / 2 * self._unit
        tip_x, tip_y, radius = x + across * self._unit, y + down * self._unit, self._unit / 6
        self._draw.line((x, y, tip_x, tip_y), self._colour, round(radius))
        dot = (tip_x - radius, tip_y - radius, tip_x + radius, tip_y + radius)
        self._draw.ellipse(dot, self._colour)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
