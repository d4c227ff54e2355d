"""The built-in formats, frame codecs and adapters. demoreel's own entry points lead here."""

from demoreel.schemas.adapters import Adapter
from demoreel.schemas.formats import Format
from demoreel.schemas.frames import FrameCoder

_IN = "demoreel.dataset.formats"
_OF_VIDEO = ("size", "fit", "no_video", "played_by")

# Whole datasets come first, so that the files in their folders are not taken for another format.
FORMATS = (
    Format(
        name="lerobot",
        reader=f"{_IN}.lerobot.reader",
        writer=f"{_IN}.lerobot.writer",
        import_options=_OF_VIDEO,
        export_options=("lerobot_version", "fps", "images"),
        marks=("meta/info.json",),
    ),
    Format(
        name="minari",
        reader=f"{_IN}.minari.reader",
        writer=f"{_IN}.minari.writer",
        import_options=("played_by",),
        marks=("data/metadata.json",),
    ),
    Format(
        name="minestudio-lmdb",
        reader=f"{_IN}.minecraft.minestudio_lmdb",
        import_options=_OF_VIDEO,
        marks=("*/part-*/data.mdb",),
    ),
    Format(
        name="hf", reader=f"{_IN}.hf.reader", writer=f"{_IN}.hf.writer", marks=("demoreel.json",)
    ),
    Format(
        name="rlds",
        reader=f"{_IN}.rlds.reader",
        import_options=_OF_VIDEO,
        marks=("features.json", "*/features.json"),
    ),
    Format(
        name="zarr",
        reader=f"{_IN}.replay_buffer.reader",
        import_options=_OF_VIDEO,
        marks=("meta/episode_ends", "*.zarr.zip"),
    ),
    Format(
        name="minerl",
        reader=f"{_IN}.minecraft.minerl",
        import_options=_OF_VIDEO,
        marks=("*/rendered.npz",),
    ),
    Format(
        name="robomimic",
        reader=f"{_IN}.hdf5.robomimic",
        writer=f"{_IN}.hdf5.robomimic_writer",
        import_options=_OF_VIDEO,
        marks=("*.hdf5", "*.h5"),
    ),
    Format(name="aloha", reader=f"{_IN}.hdf5.aloha", import_options=_OF_VIDEO),
    Format(name="d4rl", reader=f"{_IN}.hdf5.d4rl", import_options=_OF_VIDEO),
    Format(
        name="imitation",
        reader=f"{_IN}.rollouts.imitation",
        import_options=_OF_VIDEO,
        marks=("*.npz", "state.json"),
    ),
    Format(name="stable-baselines", reader=f"{_IN}.rollouts.baselines", import_options=_OF_VIDEO),
    Format(name="minestudio", reader=f"{_IN}.minecraft.minestudio", import_options=_OF_VIDEO),
    Format(name="minecraft-gym", reader=f"{_IN}.minecraft.gym"),
    Format(name="vpt", reader=f"{_IN}.minecraft.vpt", import_options=_OF_VIDEO, marks=("*.jsonl",)),
    Format(
        name="videos",
        reader=f"{_IN}.videos",
        import_options=("size", "fit"),
        marks=("*.mp4", "*.mov", "*.mkv", "*.webm"),
        is_last_resort=True,
    ),
    Format(
        name="webdataset",
        writer=f"{_IN}.webdataset.writer",
        export_options=("window", "stride", "readers"),
    ),
    Format(name="mp4", writer="demoreel.replay.video.clips", export_options=("fps", "plain")),
)

FRAME_CODECS = (
    FrameCoder(name="jpeg", coder="demoreel.dataset.frames.jpeg:Jpeg", quality=90),
    FrameCoder(name="video", coder="demoreel.dataset.frames.video:Video", quality=70, group=4),
    FrameCoder(
        name="predicted", coder="demoreel.dataset.frames.predicted:Predicted", is_exact=True
    ),
    FrameCoder(name="source", coder="demoreel.dataset.frames.source:Source", is_exact=True),
)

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
    Adapter(
        name="MineStudio",
        module="demoreel.sim.adapters.minestudio",
        env_ids=("demoreel/MineStudio-v0",),
        classes=("minestudio.simulator.entry.MinecraftSim",),
        needs=("minestudio",),
        install="the commands under MineStudio in docs/minecraft-simulators.md",
    ),
    Adapter(
        name="simulusion's Minecraft",
        module="demoreel.sim.adapters.simulusion",
        env_ids=("demoreel/MineRLDiamond-v0", "demoreel/MineRLDiscrete-v0"),
        classes=(
            "simulusion.envs.minecraft_diamond.MinecraftDiamondEnv",
            "simulusion.envs.minecraft_env.MinecraftDiscreteEnv",
        ),
        needs=("simulusion",),
        install="the commands under Minecraft Diamond in docs/minecraft-simulators.md",
    ),
    Adapter(
        name="MineRL",
        module="demoreel.sim.adapters.minerl",
        env_ids=("MineRL*-v*",),
        needs=("minerl",),
        install="the commands under Minecraft Diamond in docs/minecraft-simulators.md",
    ),
    Adapter(
        name="minecraft-gym",
        module="demoreel.sim.adapters.minecraft_gym",
        env_ids=("minecraft_gym/MinecraftSurvival-v0", "MinecraftSurvival-v0"),
        classes=("minecraft_gym.env.MinecraftSurvivalEnv",),
        needs=("minecraft_gym",),
        install="pip install minecraft-gym",
    ),
    Adapter(
        name="crafter",
        module="demoreel.sim.adapters.crafter",
        env_ids=("CrafterReward-v1", "CrafterNoReward-v1"),
        classes=("crafter.env.Env",),
        needs=("crafter",),
        install="pip install crafter",
    ),
    Adapter(
        name="ViZDoom",
        module="demoreel.sim.adapters.doom",
        env_ids=("demoreel/ViZDoom-v0",),
        needs=("vizdoom",),
        install="pip install 'demoreel[vizdoom]'",
    ),
    Adapter(  # This comes last, because it matches every id and class.
        name="The old Gym",
        module="demoreel.sim.adapters.old_gym",
        env_ids=("*",),
        classes=("builtins.object",),
    ),
)
