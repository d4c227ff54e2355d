"""The sky, the haze and the rain."""

import math
from typing import NamedTuple

from demoreel.sim.minecraft.world.exact import cos, sin
from demoreel.sim.minecraft.world.jit import kernel
from demoreel.sim.minecraft.world.sky import daylight
from demoreel.sim.minecraft.world.state import DAY, GameState, Vector
from demoreel.sim.minecraft.world.view.camera import Camera
from demoreel.sim.minecraft.world.view.colours import WHITE, Canvas, dimmed, mixed, noise
from demoreel.sim.minecraft.world.view.lanes import Lanes, eight, gather, lane, where
from demoreel.sim.minecraft.world.view.textures import CLOUDS

_CLOUD_HEIGHT, _CLOUD_SIDE = 60.0, 24.0
_SUN_SIZE = 0.09


class Air(NamedTuple):
    horizon: int
    zenith: int
    cloud: int
    light: int  # On open ground, out of 256.
    sun: tuple[float, float]  # East and up. The moon is opposite.
    drift: float  # Of the clouds.
    clear: bool
    starry: bool


@kernel
def air_of(game: GameState, underground: bool) -> Air:
    day, angle = daylight(game), game.time * 360 / DAY
    share, dusk = int(256 * day), int(440 * day * (1 - day))
    horizon = mixed(mixed(0x141A2E, 0xC0D8FF, share), 0xF59A50, dusk)
    zenith, light = mixed(0x04060F, 0x689CFF, share), 92 + int(164 * day)
    if game.raining:
        horizon = dimmed(0x9AA2AE, 40 + share * 27 // 32)
        zenith = dimmed(0x747D8C, 30 + share * 7 // 8)
        light = light * 13 // 16
    if underground:
        horizon = zenith = 0x0C0C10
    cloud, clear = dimmed(WHITE, 50 + share * 25 // 32), not (game.raining or underground)
    return Air(
        horizon, zenith, cloud, light, (cos(angle), sin(angle)), game.tick * 0.03, clear, day < 0.3
    )


@kernel
def haze_at(air: Air, rise: float) -> Lanes:
    return mixed(air.horizon, air.zenith, min(max(int(380 * rise), 0), 256))


@kernel
def sky_at(air: Air, camera: Camera, rays: Vector, haze: int) -> Lanes:
    (x, y, z), colour = rays, eight(haze)
    rise = lane(y, 0)  # The same along a row.
    if rise <= 0 or not air.clear:
        return colour
    if air.starry:
        scale = 150 / (rise + 0.7)
        is_star = noise(math.floor(x * scale), math.floor(z * scale)) < 3
        colour = where(is_star, 0xC8CCDC, colour)
    towards, beside = x * air.sun[0] + y * air.sun[1], x * air.sun[1] - y * air.sun[0]
    in_disc = max(abs(beside), abs(z)) < _SUN_SIZE * abs(towards)
    colour = where(in_disc, where(towards > 0, 0xFFF6C8, 0xD5DAE6), colour)
    if rise > 0.12:
        far = _CLOUD_HEIGHT / rise
        east = math.floor((camera.eye[0] + air.drift + x * far) * (1 / _CLOUD_SIDE))
        south = math.floor((camera.eye[2] + z * far) * (1 / _CLOUD_SIDE))
        cloudy = gather(CLOUDS, (east & 31) * 32 + (south & 31))
        colour = mixed(colour, air.cloud, cloudy * min(int(1000 * (rise - 0.12)), 205))
    return colour


@kernel
def draw_rain(canvas: Canvas, camera: Camera, air: Air, tick: int) -> None:
    height, width = camera.height, camera.width
    for streak in range(width // 2):
        column = noise(streak, tick // 3) * width >> 10
        top = (noise(tick // 3, streak) + tick % 3 * 200) % 1024 * height >> 10
        for row in range(top, min(top + height // 14 + 1, height)):
            canvas[row, column] = mixed(canvas[row, column], dimmed(0xA8C0F0, air.light), 90)
