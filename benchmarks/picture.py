"""Draws docs/world.png: four frames of the built-in world, as the env gives them."""

from pathlib import Path

import numpy as np
from PIL import Image

from demoreel.sim import SurvivalEnv

KIT = ["give @s iron_pickaxe", "give @s cobblestone 37", "give @s oak_log 5", "give @s apple 3"]
DUSK = [
    "give @s stone_sword",
    *KIT,
    "time set 11700",
    "summon zombie ~.7 ~1 ~4.6",
    "summon cow ~-2 ~1 ~6",
]
CAVE = [
    "fill ~-3 11 ~-1 ~3 14 ~3 air",
    "fill ~ 12 ~4 ~1 13 ~4 diamond_ore",
    "fill ~-3 10 ~2 ~-2 10 ~3 lava",
]


def frame(seed: int, commands: list[str], subgoal: str = "", steps: int = 0) -> np.ndarray:
    """After the expert has spent so many steps on a subgoal."""
    env = SurvivalEnv(width=448, height=252)
    observation, expert = env.reset(seed=seed, options={"commands": commands})[0], env.make_expert()
    while steps:
        observation = env.step(expert(None))[0]
        steps -= expert.subgoal == subgoal
    return observation["rgb"]


def main() -> None:
    lake, table = frame(1, [], "mine log", 12), frame(1, [], "craft wooden_pickaxe", 17)
    dusk = frame(0, ["teleportbiome @s plains ~ ~ ~", *DUSK, "tp ~ ~ ~ 0 -10", "tick step 10"])
    cave = frame(0, [*KIT, *CAVE, "tp ~ 11 ~ 5 5"])
    picture = Image.fromarray(np.vstack([np.hstack([lake, table]), np.hstack([dusk, cave])]))
    picture.save(Path(__file__).parents[1] / "docs/world.png", optimize=True)


if __name__ == "__main__":
    main()
