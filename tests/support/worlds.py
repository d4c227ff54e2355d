"""A flat world, in which a test sees only what it put there."""

from demoreel import Controls
from demoreel.sim import SurvivalEnv
from demoreel.sim.minecraft.world import commands
from demoreel.sim.minecraft.world.data import AIR, IDS, NAMES
from demoreel.sim.minecraft.world.layouts import LAYOUTS


def flatten(world):
    """Stone up to y = 60, with the player alone on it at (64.5, 60, 64.5), facing +z."""
    terrain = world.terrain
    terrain.blocks[:, :60], terrain.blocks[:, 60:], terrain.tops[:] = IDS["stone"], AIR, 59
    terrain.revisions += 1
    run(world, "kill @e[type=!player]", "tp 64 60 64 0 0", "weather clear", "tick step 2")
    return world


def run(world, *script):
    for command in script:
        commands.run(world, command)


def hold(world, ticks, **controls):
    world.step(Controls(**controls), ticks)


def feet(world):
    return world.player.x, world.player.y, world.player.z


def items(world):
    return {NAMES[item]: count for item, count in world.inventory.totals().items()}


def click(world, place, owner="inventory", **controls):
    """Move the cursor to a slot of the open screen, and press: the primary button unless told."""
    screen = world.screen
    slot = next(s for s in LAYOUTS[screen.kind] if (s.owner, s.place) == (owner, place))
    travel = {"cursor_x_delta": slot.x - screen.x, "cursor_y_delta": slot.y - screen.y}
    hold(world, 1, **travel, **controls or {"primary_click": True})


def flat_env(kind=SurvivalEnv, **parameters):
    """Reset, and with its first observation already of the flat world."""
    env = kind(**parameters)
    env.reset(seed=0)
    flatten(env.backend.world)
    env.observe()
    return env
