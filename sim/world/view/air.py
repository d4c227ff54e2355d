"""The sky, the haze and the rain."""

import math
from typing import NamedTuple

from demoreel.sim.world.exact import cos, sin
from demoreel.sim.world.jit import compiled
from demoreel.sim.world.sky import daylight
from demoreel.sim.world.state import DAY, Game, Vector
from demoreel.sim.world.view.camera import Camera
from demoreel.sim.world.view.colours import WHITE, Canvas, dimmed, mixed, noise
from demoreel.sim.world.view.textures import CLOUDS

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


@compiled
def air_of(game: Game, underground: bool) -> Air:
    day, angle = daylight(game), game.time * 360 / DAY
    share, dusk = int(256 * day), int(440 * day * (1 - day))
    horizon = mixed(mixed(0x141A2E, 0xC0D8FF, share), 0xF59A50, dusk)
    zenith, light = mixed(0x04060F, 0x689CFF, share), 92 + int(164 * day)
    if game.raining:
        horizon, zenith = (
            dimmed(0x9AA2AE, 40 + share * 27 // 32),
            dimmed(0x747D8C, 30 + share * 7 // 8),
        )
        light = light * 13 // 16
    if underground:
        horizon = zenith = 0x0C0C10
    cloud, clear = dimmed(WHITE, 50 + share * 25 // 32), not (game.raining or underground)
    return Air(
        horizon, zenith, cloud, light, (cos(angle), sin(angle)), game.tick * 0.03, clear, day < 0.3
    )


@compiled
def haze_at(air: Air, rise: float) -> int:
    return mixed(air.horizon, air.zenith, min(max(int(380 * rise), 0), 256))


@compiled
def sky_at(air: Air, camera: Camera, ray: Vector, haze: int) -> int:
    x, y, z = ray
    if y <= 0 or not air.clear:
        return haze
    towards, beside = x * air.sun[0] + y * air.sun[1], x * air.sun[1] - y * air.sun[0]
    if max(abs(beside), abs(z)) < _SUN_SIZE * abs(towards):
        haze = 0xFFF6C8 if towards > 0 else 0xD5DAE6
    elif air.starry and noise(math.floor(x / (y + 0.7) * 150), math.floor(z / (y + 0.7) * 150)) < 3:
        haze = 0xC8CCDC
    if y > 0.12:
        far = _CLOUD_HEIGHT / y
        east = math.floor((camera.eye[0] + air.drift + x * far) * (1 / _CLOUD_SIDE))
        if CLOUDS[east & 31, math.floor((camera.eye[2] + z * far) * (1 / _CLOUD_SIDE)) & 31]:
            return mixed(haze, air.cloud, min(int(1000 * (y - 0.12)), 205))
    return haze


@compiled
def draw_rain(canvas: Canvas, air: Air, tick: int) -> None:
    height, width = canvas.shape
    for streak in range(width // 2):
        column = noise(streak, tick // 3) * width >> 10
        top = (noise(tick // 3, streak) + tick % 3 * 200) % 1024 * height >> 10
        for row in range(top, min(top + height // 14 + 1, height)):
            canvas[row, column] = mixed(canvas[row, column], dimmed(0xA8C0F0, air.light), 90)
