"""Time, weather and light."""

import math

from demoreel.sim.minecraft.world.exact import draw, sin
from demoreel.sim.minecraft.world.jit import kernel
from demoreel.sim.minecraft.world.state import DAY, Entity, GameState, Tops


@kernel
def pass_time(game: GameState) -> None:
    game.tick += 1
    game.time = (game.time + 1) % DAY
    game.weather_ticks -= 1
    if game.weather_ticks <= 0:
        game.raining = 1 - game.raining
        game.weather_ticks = int((0.5 + draw(game)) * (4000 if game.raining else DAY))


@kernel
def daylight(game: GameState) -> float:
    """From 0 at night to 1 by day."""
    return min(max(0.5 + 2.5 * sin(game.time * 360 / DAY), 0.0), 1.0)


@kernel
def cover_over(tops: Tops, entity: Entity) -> int:
    """How many blocks above its head the sky begins."""
    return max(int(tops[math.floor(entity.x), math.floor(entity.z)]) - math.floor(entity.y + 1), 0)


@kernel
def light_level(game: GameState, cover: int) -> int:
    """From 0 to 15, as Minecraft counts it."""
    sky = 4 + (8 if game.raining else 11) * daylight(game)
    return max(int(sky + 0.5) - cover, 0)
