"""The outside simulators that we adapt. The entry point `demoreel.adapters` leads here."""

from demoreel.schemas.adapters import Adapter

ADAPTERS = (
    Adapter(
        name="hcraft",
        module="demoreel.sim.adapters.hcraft",
        env_ids=(
            *("MineHcraft-*", "MineHcraft-Diamond-v1", "MineHcraft-v1", "Treasure-v1"),
            *(f"{kind}Hcraft-v1" for kind in ("Tower", "Random", "Recursive", "LightRecursive")),
            *("Empty-v1", "FourRooms-v1", "MultiRoom-v1", "Crossing-v1", "DoorKey-v1"),
            *("Unlock-v1", "UnlockPickup-v1", "BlockedUnlockPickup-v1", "KeyCorridor-v1"),
        ),
        classes=("hcraft.env.HcraftEnv",),
        needs=("hcraft",),
        install="pip install 'demoreel[hcraft]'",
    ),
    Adapter(
        name="robosuite",
        module="demoreel.sim.adapters.robots.suite",
        env_ids=("demoreel/Robosuite-v0",),
        classes=("robosuite.environments.base.MujocoEnv",),
        needs=("robosuite",),
        install="pip install 'demoreel[robosuite]'",
    ),
    Adapter(
        name="RoboCasa",
        module="demoreel.sim.adapters.robots.casa",
        env_ids=("demoreel/RoboCasa-v0",),
        classes=("opentau.envs.robocasa.RoboCasaEnv",),
        needs=("opentau", "robocasa"),
        install="the commands under RoboCasa in docs/robots.md",
    ),
)
