"""Callbacks that set the scene."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from demoreel.schemas.errors import InputError
from demoreel.sim.minecraft.callbacks.base import Callback, pick, settings

if TYPE_CHECKING:
    from demoreel.sim.minecraft.envs.base import Info, MinecraftEnv, Observation

Some = msgspec.Meta(min_length=1)
_SETTLING_TICKS = 50


class CommandsCallback(Callback):
    """Runs game commands after each reset.

    Args:
        commands: The commands, in the order to run them.

    Example:
        from demoreel.sim.callbacks import CommandsCallback
        night = CommandsCallback(["/time set night", "/give @s iron_sword"])
        env = gym.make("demoreel/Survival-v0", callbacks=[night])
    """

    def __init__(self, commands: Sequence[str]) -> None:
        self.commands = settings(
            [commands] if isinstance(commands, str) else commands, list[str], "commands"
        )

    def attach(self, sim: MinecraftEnv) -> dict[str, Any]:
        for command in self.commands:
            sim.check_command(command)
        return {}

    def after_reset(
        self, sim: MinecraftEnv, obs: Observation, info: Info
    ) -> tuple[Observation, Info]:
        for command in self.commands:
            sim.run_command(command)
        return obs, info


class _Herd(msgspec.Struct, forbid_unknown_fields=True):
    name: str | None = None
    mob_name: str | None = None
    number: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 1
    range_x: tuple[float, float] = (-5, 5)
    range_z: tuple[float, float] = (-5, 5)


class SummonMobsCallback(Callback):
    """Summons mobs at random places near the player after each reset.

    Args:
        mobs: A list of groups. Each has the mob's `name`, a `number`, which is 1 by default, and
            `range_x` and `range_z` in blocks from the player, which are [-5, 5] by default.

    Example:
        from demoreel.sim.callbacks import SummonMobsCallback
        cows = SummonMobsCallback([{"name": "cow", "number": 3, "range_x": [-8, 8]}])
        env = gym.make("demoreel/Survival-v0", callbacks=[cows])
    """

    def __init__(self, mobs: Sequence[Mapping[str, Any]]) -> None:
        self._herds = settings(mobs, list[_Herd], "summon_mobs")
        if not all(herd.name or herd.mob_name for herd in self._herds):
            raise InputError("Each of summon_mobs needs a name, such as 'cow'.")

    def attach(self, sim: MinecraftEnv) -> dict[str, Any]:
        for herd in self._herds:
            sim.check_command(f"/summon {herd.name or herd.mob_name}")
        return {}

    def after_reset(
        self, sim: MinecraftEnv, obs: Observation, info: Info
    ) -> tuple[Observation, Info]:
        for herd in self._herds:
            for _ in range(herd.number):
                x, z = (sim.np_random.uniform(min(s), max(s)) for s in (herd.range_x, herd.range_z))
                sim.run_command(f"/summon {herd.name or herd.mob_name} ~{x:.2f} ~3 ~{z:.2f}")
        return obs, info


class FastResetCallback(Callback):
    """Keeps the world after the first reset, and starts each later episode somewhere else in it.

    Args:
        biomes: The biomes to choose from. The new player starts in one of them.
        random_tp_range: The side, in blocks, of a square around the spawn. The player starts at the
            place in the biome that is nearest to a random point of that square.
        start_time: The time of day, in ticks, at which those episodes start.
        start_weather: The weather in which those episodes start.

    Example:
        from demoreel.sim.callbacks import FastResetCallback
        fast = FastResetCallback(["plains", "forest"], random_tp_range=100)
        env = gym.make("demoreel/Survival-v0", callbacks=[fast])
    """

    def __init__(
        self,
        biomes: Sequence[str],
        random_tp_range: int,
        start_time: int = 0,
        start_weather: str = "clear",
    ) -> None:
        self._biomes: list[str] = settings(biomes, Annotated[list[str], Some], "biomes")  # type: ignore[arg-type]
        self._reach = abs(settings(random_tp_range, int, "random_tp_range")) // 2
        self._commands = [
            f"/time set {start_time}",
            f"/weather {start_weather}",
            "/kill @e[type=!player]",
        ]
        self._kept = False

    def attach(self, sim: MinecraftEnv) -> dict[str, Any]:
        for command in (*self._commands, *(f"/teleportbiome @s {b} ~ ~ ~" for b in self._biomes)):
            sim.check_command(command)
        return {}

    def before_reset(self, sim: MinecraftEnv, reset_flag: bool) -> bool:
        self._kept = sim.already_reset
        return reset_flag and not self._kept

    def after_reset(
        self, sim: MinecraftEnv, obs: Observation, info: Info
    ) -> tuple[Observation, Info]:
        if self._kept:
            x, z = sim.np_random.integers(-self._reach, self._reach + 1, 2)
            for command in (
                *self._commands,
                f"/teleportbiome @s {pick(sim, self._biomes)} ~{x} ~ ~{z}",
            ):
                sim.run_command(command)
        return obs, info


class _Spawn(msgspec.Struct, forbid_unknown_fields=True):
    seed: Annotated[int, msgspec.Meta(ge=0)]
    position: tuple[float, float, float]


class HardResetCallback(Callback):
    """Starts each episode in one of several fixed worlds and positions.

    It moves the player there, and waits 50 ticks for things to settle.

    Args:
        spawn_positions: The starts to choose from, each with a world's `seed` and a `position` as
            [x, y, z], where y is the height.

    Example:
        from demoreel.sim.callbacks import HardResetCallback
        start = HardResetCallback([{"seed": 7, "position": [96, 70, 96]}])
        env = gym.make("demoreel/Survival-v0", callbacks=[start])
    """

    def __init__(self, spawn_positions: Sequence[Mapping[str, Any]]) -> None:
        kind: Any = Annotated[list[_Spawn], Some]
        self._spawns: list[_Spawn] = settings(spawn_positions, kind, "spawn_positions")
        self._spawn = self._spawns[0]

    def attach(self, sim: MinecraftEnv) -> dict[str, Any]:
        if sim.bridge:
            sim.bridge.require("new_worlds", "HardResetCallback")
        for spawn in self._spawns:
            sim.check_command(_teleport(spawn))
        return {}

    def before_reset(self, sim: MinecraftEnv, reset_flag: bool) -> bool:
        self._spawn = pick(sim, self._spawns)
        sim.world_seed = self._spawn.seed
        return True

    def after_reset(
        self, sim: MinecraftEnv, obs: Observation, info: Info
    ) -> tuple[Observation, Info]:
        sim.run_command(_teleport(self._spawn))
        sim.wait(_SETTLING_TICKS)
        return obs, info


def _teleport(spawn: _Spawn) -> str:
    return "/tp @s {:.10g} {:.10g} {:.10g}".format(*spawn.position)
