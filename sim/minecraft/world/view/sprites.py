"""Icons and the boxes of mobs, from shapes.toml."""

from importlib.resources import files
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.world.data import BLOCKS, ITEMS, KIND_NAMES, NAMES
from demoreel.sim.minecraft.world.view.colours import packed, parse
from demoreel.sim.minecraft.world.view.textures import FACES, SIDE, TEXELS, TOP, blurred

_SHAPES = msgspec.toml.decode(
    files("demoreel.sim.minecraft.world.view").joinpath("shapes.toml").read_bytes()
)
# Each digit is five rows of three pixels, a row an octal place.
_DIGITS = (0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71122, 0o75757, 0o75717)
_SIGNS = {
    "heart": ("heart", "#ee2222"),
    "no heart": ("heart", "#3a2626"),
    "food": ("drumstick", "#c9823c"),
    "no food": ("drumstick", "#33291f"),
    "armour": ("chestplate", "#cfd2dc"),
    "bubble": ("bubble", "#7cc0ff"),
    "flame": ("flame", "#ff8a14"),
    "arrow": ("arrow", "#8b8b8b"),
    "arm": ("arm", "#c79470"),
}

Picture = NDArray[Any]  # 16 x 16 x RGBA


def _icon(shape: str, colour: str) -> Picture:
    base = parse(colour)
    inks = {"X": base, "o": base + (255 - base) * 0.45, "x": base * 0.66, "S": parse("#7d5a2b")}
    texels = [
        [(*inks[k], 255) if k in inks else (0, 0, 0, 0) for k in row]
        for row in _SHAPES["icons"][shape]
    ]
    return np.floor(texels).repeat(2, 0).repeat(2, 1)


def _cube(block: int) -> Picture:
    """Seen from above a corner."""
    down, across = np.mgrid[:TEXELS, :TEXELS] + 0.5
    off = abs(across - 8)
    below = down - (8 - off / 2)  # The upper edge of the sides.
    picture = np.zeros((TEXELS, TEXELS, 4))
    for face, u, v, light in (
        (TOP, down / 8 + (across - 8) / 16, down / 8 - (across - 8) / 16, 1.0),
        (SIDE, across % 8 / 8, below / 8, np.where(across < 8, 0.82, 0.62)),
    ):
        on_it = (np.minimum(u, v) >= 0) & (np.maximum(u, v) < 1) & (off < 7)
        rows, columns = ((share * TEXELS).astype(int) % TEXELS for share in (v, u))
        texels = FACES[block, face][rows, columns]
        picture[on_it, :3], picture[on_it, 3] = (texels * np.atleast_3d(light))[on_it], 255
    return np.floor(picture)


def _digit(bits: int) -> Picture:
    ink = bits & 1 << np.arange(14, -1, -1).reshape(5, 3) > 0
    ink = np.pad(ink, ((1, 0), (1, 0)))[np.arange(TEXELS) * 6 // TEXELS].repeat(4, 1)
    return np.where(ink[..., None], 255.0, [0, 0, 0, 150])


def _sprites() -> dict[str, Picture]:
    """An item's sprite has the item's number."""
    sprites = {name: np.zeros((TEXELS, TEXELS, 4)) for name in NAMES}
    sprites |= {NAMES[block]: _cube(block) for block in BLOCKS}
    sprites |= {NAMES[number]: _icon(*item.icon) for number, item in ITEMS.items() if item.icon}
    sprites |= {str(digit): _digit(bits) for digit, bits in enumerate(_DIGITS)}
    return sprites | {name: _icon(*sign) for name, sign in _SIGNS.items()}


def _levels(pictures: NDArray[Any]) -> NDArray[np.uint32]:
    # Weighted by alpha, or what is transparent would darken the edges.
    alpha = pictures[..., 3:]
    levels = blurred(np.concatenate([pictures[..., :3] * alpha, alpha], axis=-1))
    levels[..., :3] /= np.maximum(levels[..., 3:], 1e-9)
    return packed(levels)


def _boxes() -> NDArray[np.float64]:
    """Rows of the mob's kind, the low and high corners, the colour and the swing."""
    rows = []
    for name, boxes in _SHAPES["mobs"].items():
        for x, y, z, width, height, depth, colour, swing in boxes:
            for left, way in [(x, swing), (-x - width, -swing)][: 1 + (x >= 0)]:
                corners = np.array([left, y, z, left + width, y + height, z + depth]) / 16
                rows.append([KIND_NAMES.index(name), *corners, int(colour[1:], 16), way])
    return np.array(rows)


_by_name = _sprites()
SPRITE_IDS = {name: number for number, name in enumerate(_by_name)}
SPRITES = _levels(np.array(list(_by_name.values())))  # By sprite, level, v and u.
BOXES = _boxes()
