"""The first-person picture of a world, at any size."""

import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.world.data import KIND_NAMES, LAVA, NAMES, PLAYER, SOLID, WATER
from demoreel.sim.minecraft.world.jit import compiled, kernel
from demoreel.sim.minecraft.world.player import block_at_eye
from demoreel.sim.minecraft.world.rays import trace
from demoreel.sim.minecraft.world.sky import cover_over
from demoreel.sim.minecraft.world.state import REACH, Blocks, Rows, Tops
from demoreel.sim.minecraft.world.view.air import air_of, draw_rain
from demoreel.sim.minecraft.world.view.camera import camera_of
from demoreel.sim.minecraft.world.view.colours import Canvas, mixed, unpack
from demoreel.sim.minecraft.world.view.figures import draw_figures
from demoreel.sim.minecraft.world.view.hud import draw_hud
from demoreel.sim.minecraft.world.view.lanes import LANES, load, store
from demoreel.sim.minecraft.world.view.mesh import Mesh, forget, make_room, new_mesh
from demoreel.sim.minecraft.world.view.raster import rasterise
from demoreel.sim.minecraft.world.view.shading import Picture, Scene, flood, shade
from demoreel.sim.minecraft.world.world import World

LABELS = (*NAMES, *KIND_NAMES[PLAYER:])  # What each value of a segmentation stands for.

_UNDERGROUND = 12  # Blocks of cover, from which far caves fade to black and not to sky.


class View:
    def __init__(self) -> None:
        self._mesh = new_mesh()
        self._meshed: Any = lambda: None
        self._pictures: dict[tuple[int, int], Picture] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return View, ()

    def draw(self, world: World, width: int, height: int, aspect: float) -> NDArray[np.uint8]:
        """`aspect` is the view's width over its height, whatever the shape of the pixels."""
        terrain, picture = world.terrain, self._picture(width, height)
        if self._meshed() is not terrain:
            self._meshed = weakref.ref(terrain)
            forget(self._mesh)
        make_room(self._mesh)
        # Plain tuples, which numba takes far more quickly than named ones.
        state = (terrain.blocks, terrain.tops, terrain.revisions, world.entities, world.games)
        _draw(*state, tuple(self._mesh), tuple(picture), width, aspect)
        draw_hud(picture.canvas, (height, width), world)
        unpack(picture.canvas, frame := np.empty((height, width, 3), np.uint8))
        return frame

    def depth(self, width: int, height: int) -> NDArray[np.float32]:
        """Return the depth of the last picture of that size, in blocks along the gaze.

        The sky is at SIGHT.
        """
        return self._picture(width, height).depths[:, :width].copy()

    def labels(self, width: int, height: int) -> NDArray[np.uint8]:
        return self._picture(width, height).labels[:, :width].copy()

    def _picture(self, width: int, height: int) -> Picture:
        if (size := (width, height)) not in self._pictures:
            shape = (height, width + -width % LANES)
            picture = Picture(
                np.empty(shape, np.uint32),
                np.zeros((2, *shape), np.int32),
                np.empty(shape, np.float32),
                np.empty(shape, np.uint8),
            )
            self._pictures = {**dict(list(self._pictures.items())[-2:]), size: picture}
        return self._pictures[size]


@compiled
def _draw(
    blocks: Blocks,
    tops: Tops,
    revisions: NDArray[np.int64],
    entities: Rows,
    games: Rows,
    mesh: tuple[Any, ...],
    layers: tuple[Any, ...],
    width: int,
    aspect: float,
) -> None:
    player, game, picture = entities[0], games[0], Picture(*layers)
    camera = camera_of(player, game, width, len(picture.canvas), aspect)
    cover, round_head = cover_over(tops, player), block_at_eye(blocks, player, game)
    air = air_of(game, cover > _UNDERGROUND)
    wet = rasterise(blocks, revisions, Mesh(*mesh), camera, picture.nearness)
    _, x, y, z, _, _ = trace(blocks, camera.eye, camera.forward, REACH)
    mining = (x, y, z) == (game.mining_x, game.mining_y, game.mining_z)
    shade(Scene(blocks, tops, air, (x, y, z), game.progress * mining), camera, picture)
    draw_figures(tops, entities, camera, air, picture)
    if wet or round_head == WATER:
        flood(camera, air, picture, round_head == WATER)
    if game.raining and not cover:
        draw_rain(picture.canvas, camera, air, game.tick)
    if SOLID[round_head] or round_head == LAVA:
        _tint(picture.canvas, 0xD8500C if round_head == LAVA else 0x14100C, 256)
    elif player.hurt or player.fire:
        _tint(picture.canvas, 0xE01010 if player.hurt else 0xFF8A14, max(6 * player.hurt, 45))


@kernel
def _tint(canvas: Canvas, colour: int, share: int) -> None:
    for row in range(canvas.shape[0]):
        for column in range(0, canvas.shape[1], LANES):
            store(canvas, (row, column), mixed(load(canvas, (row, column)), colour, share))
