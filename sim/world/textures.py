"""Generated 16x16 textures. A pattern says how far each texel lies between two colours."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.world.blocks import BLOCKS, NAMES, Look
from demoreel.sim.world.exact import chance

TEXELS = 16
LEVELS = 5  # Of detail. Each halves the last, so that far blocks do not sparkle.
SIDE, TOP = 0, 1

_V, _U = np.mgrid[:TEXELS, :TEXELS]  # Down and across.


def _grain(purpose: str, across: int = 1, down: int = 1) -> NDArray[Any]:
    """Noise in four shades, on patches of this size."""
    stagger = (
        (chance(0, purpose, _V) * across).astype(int),
        (chance(1, purpose, _U) * down).astype(int),
    )
    u, v = (_U + stagger[0]) // across, (_V + stagger[1]) // down
    return np.floor(chance(0, purpose, u, v) * 4) / 3


_RING = np.maximum(abs(2 * _U - 15), abs(2 * _V - 15)) // 2
_PATTERNS: dict[str, Callable[[], NDArray[Any]]] = {
    "speckle": lambda: _grain("speckle"),
    "foliage": lambda: np.where(_grain("gaps") == 0, 0, 0.4 + 0.6 * _grain("leaves", 2)),
    "streaks": lambda: _grain("streaks", across=3),
    "bark": lambda: 0.55 * _grain("furrows", down=16) + 0.45 * _grain("bark", down=4),
    "dashes": lambda: np.where(_grain("a", 4) + _grain("b", 5) < 0.4, 0, 0.9 + _grain("c") / 10),
    "rings": lambda: np.where(_RING == 7, 0, 0.65 + 0.25 * (_RING % 2) + _grain("rings") / 10),
    "fringe": lambda: 1.0 * np.less(_V, 2 + 3 * chance(0, "fringe", _U)),
}


def _paint(look: Look) -> NDArray[np.int64]:
    pattern, *colours = look
    dark, light = (np.frombuffer(bytes.fromhex(colour[1:]), np.uint8) * 1.0 for colour in colours)
    texture = dark + (light - dark) * _PATTERNS[pattern]()[..., None]
    if pattern == "fringe":  # Its colours are two materials, each with a grain of its own.
        texture *= 0.86 + 0.26 * _grain("speckle")[..., None]
    return np.asarray(texture, np.int64)


def _blurred(texture: NDArray[np.int64], level: int) -> NDArray[np.int64]:
    size = 2**level
    patches = texture.reshape(TEXELS // size, size, TEXELS // size, size, 3)
    return np.asarray(patches.sum(axis=(1, 3)) // size**2).repeat(size, 0).repeat(size, 1)


def _atlas() -> NDArray[np.uint8]:
    atlas = np.zeros((len(NAMES), 2, LEVELS, TEXELS, TEXELS, 3), np.uint8)
    for block_id, block in BLOCKS.items():
        for face, look in ((SIDE, block.side), (TOP, block.top or block.side)):
            atlas[block_id, face] = [_blurred(_paint(look), level) for level in range(LEVELS)]
    return atlas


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


ATLAS = _atlas()  # By block, face, level, v, u and channel.
CRACKS = _cracks()
CLOUDS = chance(0, "clouds", *np.ogrid[:32, :32]) < 0.22
