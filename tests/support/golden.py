"""Plays a fixed script, and prints digests of the states and of the pixels."""

import hashlib
import sys

from demoreel import Controls
from demoreel.sim import SurvivalEnv
from demoreel.sim.minecraft.world.exact import chance

SCENES = {
    0: [],
    1: ["time set night", "weather rain", "summon zombie ~3 ~1 ~", "give @s iron_sword"],
    2: ["fill ~-3 ~-4 ~-3 ~3 ~-1 ~3 water", "summon sheep ~ ~1 ~4", "give @s dirt 64"],
    3: ["give @s furnace 4", "give @s iron_ore 9", "give @s coal 9", "give @s oak_log 9"],
}
_OFTEN = [0.2, 0.5, 0.1, 0.7, 0.2, 0.04, 0.02]  # Each button, from jump to drop.


def controls_at(seed, step):
    n = chance(seed, "golden", step // 4, range(16)).tolist()
    buttons = [number < often for number, often in zip(n[2:9], _OFTEN, strict=True)]
    turns = 20 * n[9] - 10, 10 * n[10] - 4.5
    cursor = (n[12] - 0.5) / 4, (n[13] - 0.5) / 4, n[14] < 0.3, n[15] < 0.3
    return Controls(2 * n[0] - 1, 2 * n[1] - 0.5, *buttons, *turns, int(n[11] * 4) - 1, *cursor)


def digests(**parameters):
    env, states, pixels = SurvivalEnv(**parameters), hashlib.sha256(), hashlib.sha256()
    for seed, commands in SCENES.items():
        env.reset(seed=seed, options={"commands": commands})
        for step in range(400):
            pixels.update(env.step(controls_at(seed, step))[0].get("rgb", b""))
            states.update(env.state_hash().encode())
            env.render()
    return states.hexdigest()[:16], pixels.hexdigest()[:16]


if __name__ == "__main__":
    print(*digests(width=int(sys.argv[1]), height=int(sys.argv[2])))
