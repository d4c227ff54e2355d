"""Generated 16x16 textures. A pattern says how far each texel lies between two colours."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.world.data import BLOCKS, IDS, Look
from demoreel.sim.minecraft.world.exact import chance
from demoreel.sim.minecraft.world.view.colours import packed, parse

TEXELS = 16
LEVELS = 5  # Of detail. Each halves the last, so that far blocks do not sparkle.
SIDE, TOP = 0, 1

_V, _U = np.mgrid[:TEXELS, :TEXELS]  # Down and across.
_RING = np.maximum(abs(2 * _U - 15), abs(2 * _V - 15)) // 2


@cache
def _grain(purpose: str, across: int = 1, down: int = 1) -> NDArray[Any]:
    """Noise in four shades, on patches of this size."""
    u = (_U + (chance(0, purpose, _V) * across).astype(int)) // across
    v = (_V + (chance(1, purpose, _U) * down).astype(int)) // down
    return np.floor(chance(0, purpose, u, v) * 4) / 3


def _spots(purpose: str, count: int) -> NDArray[Any]:
    """The squared distances to scattered points, nearest first, wrapping at the edges."""
    u, v = chance(0, purpose, np.arange(count), [[0], [1]])[..., None, None] * TEXELS
    return np.sort(((_U - u + 8) % 16 - 8) ** 2 + ((_V - v + 8) % 16 - 8) ** 2, axis=0)


def _boards() -> NDArray[Any]:
    joints = (_V % 4 == 3) | ((_U + _V // 4 * 7) % 16 == 0)
    return np.where(joints, 0.15, 0.7 + 0.3 * _grain("boards", 5))


def _within(left: int, top: int, right: int, bottom: int) -> NDArray[np.bool_]:
    return np.asarray((left <= _U) & (right > _U) & (top <= _V) & (bottom > _V))


def _cobbles() -> NDArray[Any]:
    nearest, second = np.sqrt(_spots("cobbles", 13)[:2])
    return np.where(second - nearest < 0.7, 0.1, 0.55 + 0.45 * _grain("cobbles", 2))


_TOOLS = _within(4, 5, 5, 12) | _within(3, 5, 7, 7) | _within(10, 5, 12, 12) | _within(0, 0, 16, 3)
_PATTERNS: dict[str, Callable[[], NDArray[Any]]] = {
    "speckle": lambda: _grain("speckle"),
    "foliage": lambda: np.where(_grain("gaps") == 0, 0, 0.4 + 0.6 * _grain("leaves", 2)),
    "streaks": lambda: _grain("streaks", across=3),
    "bark": lambda: 0.55 * _grain("furrows", down=16) + 0.45 * _grain("bark", down=4),
    "dashes": lambda: np.where(_grain("a", 4) + _grain("b", 5) < 0.4, 0, 0.9 + _grain("c") / 10),
    "rings": lambda: np.where(_RING == 7, 0, 0.65 + 0.25 * (_RING % 2) + _grain("rings") / 10),
    "fringe": lambda: 1.0 * np.less(_V, 2 + 3 * chance(0, "fringe", _U)),
    "cobbles": _cobbles,
    "bricks": lambda: np.where(
        (_V % 8 == 7) | ((_U + _V // 8 * 8) % 16 == 15), 0, 0.6 + 0.4 * _grain("s", 3)
    ),
    "boards": _boards,
    "ore": lambda: _grain("ore"),
    "plate": lambda: np.where(_RING == 7, 0, 0.75 + 0.25 * ((_U + _V) % 7 < 2)),
    "grid": lambda: np.where((_U % 5 == 0) | (_V % 5 == 0), 0, 0.8 + 0.2 * _grain("grid")),
    "bench": lambda: np.where(_TOOLS | (_RING == 7), 0, _boards()),
    "hearth": lambda: np.where(
        _within(3, 9, 13, 14) | _within(4, 3, 12, 6), 0, 0.6 + 0.4 * _cobbles()
    ),
}


@cache
def _paint(look: Look) -> Any:
    pattern, dark, light = look[0], parse(look[1]), parse(look[2])
    texture = dark + (light - dark) * _PATTERNS[pattern]()[..., None]
    if pattern == "fringe":  # Its colours are two materials, each with a grain of its own.
        texture *= 0.86 + 0.26 * _grain("speckle")[..., None]
    if pattern == "ore":
        in_vein = _spots("veins", 9)[0] < 3.2
        texture = np.where(in_vein[..., None], texture, _paint(BLOCKS[IDS["stone"]].side))
    return np.floor(texture)


def blurred(pictures: NDArray[Any]) -> NDArray[Any]:
    """Pictures, [..., 16, 16, channels], at each level of detail, on a new axis before those."""
    lead, channels, levels = pictures.shape[:-3], pictures.shape[-1], []
    for size in (2**level for level in range(LEVELS)):
        patches = pictures.reshape(*lead, TEXELS // size, size, TEXELS // size, size, channels)
        levels.append((patches.sum(axis=(-4, -2)) / size**2).repeat(size, -3).repeat(size, -2))
    return np.stack(levels, axis=-4)


def _cracks() -> NDArray[np.float64]:
    """For each texel, the progress of mining at which it darkens: jagged lines from the middle."""
    cracks = np.full((TEXELS, TEXELS), 2.0)
    ways = [(1, 0.3), (-0.8, 0.7), (-0.2, -1), (0.3, 1), (-1, -0.4), (0.8, -0.8), (1, 0.9)]
    for line, (across, down) in enumerate(ways):
        for reach in range(8):
            wobble = chance(line, "crack", reach // 2, [0, 1]) * 2 - 1
            u, v = np.clip(8 + reach * np.array([across, down]) + wobble, 0, 15).astype(int)
            cracks[v, u] = min(cracks[v, u], 0.07 * (reach + line))
    return cracks


# By block, face, v, u and channel.
FACES = np.array(
    [np.zeros((2, TEXELS, TEXELS, 3))]
    + [[_paint(block.side), _paint(block.top or block.side)] for block in BLOCKS.values()]
)
ATLAS = packed(blurred(FACES))  # By block, face, level, v and u.
CRACKS = _cracks().astype(np.float32)
CLOUDS = chance(0, "clouds", *np.ogrid[:32, :32]) < 0.22
