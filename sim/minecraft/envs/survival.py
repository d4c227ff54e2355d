"""demoreel/Survival-v0: open-ended play, or obtaining any item, on any backend."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any, get_args

from demoreel.schemas.arguments import whole
from demoreel.schemas.capabilities import EpisodeKey, Policy
from demoreel.schemas.columns import Mode
from demoreel.schemas.errors import InputError, choices
from demoreel.sim.minecraft import spaces as minecraft
from demoreel.sim.minecraft.bridge.client import SocketBackend
from demoreel.sim.minecraft.bridge.protocol import USUAL_HOST, USUAL_PORT
from demoreel.sim.minecraft.callbacks.chain import Callbacks
from demoreel.sim.minecraft.controls import Controls
from demoreel.sim.minecraft.envs.actions import SurvivalActions, action_type_named
from demoreel.sim.minecraft.envs.backend import (
    Backend,
    BackendObservation,
    BackendTransition,
    NamesItems,
    TakesCommands,
)
from demoreel.sim.minecraft.envs.base import Info, MinecraftEnv, Observation
from demoreel.sim.minecraft.envs.rewards import RewardFunction, RewardResult, SparseSurvivalReward
from demoreel.sim.minecraft.envs.settings import Senses, backend_named, world_options
from demoreel.sim.minecraft.envs.tasks import Haul, is_a


class SurvivalEnv(MinecraftEnv):
    """Takes the place of minecraft-gym's env, with its spaces, parameters and info.

    docs/envs.md describes the parameters. `host`, `port` and `bridge_timeout` are for
    `backend="socket"`, a real game.
    """

    task = "Survive."

    def __init__(
        self,
        *,
        backend: Backend | str = "world",
        host: str = USUAL_HOST,
        port: int = USUAL_PORT,
        bridge_timeout: float = 30.0,
        width: int = 128,
        height: int = 128,
        frame_skip: int = 4,
        max_episode_steps: int | None = 9000,
        item_registry_size: int = minecraft.ITEM_REGISTRY_SIZE,
        control_mode: Mode = "agent",
        render_mode: str | None = None,
        reward_function: RewardFunction | None = None,
        obtain: str | None = None,
        count: int = 1,
        action_type: str = "survival",
        camera_config: Any = None,
        callbacks: Callbacks = (),
        preferred_spawn_biome: str | None = None,
        num_empty_frames: int = 0,
        break_speed: float | None = None,
        frames: bool = True,
        render_size: Sequence[int] | None = None,
        depth: bool = False,
        segmentation: bool = False,
        voxels: int | Sequence[int] | None = None,
    ) -> None:
        senses = Senses.of((width, height), frames, render_size, depth, segmentation, voxels)
        if backend == "socket":
            backend = SocketBackend(host, port, bridge_timeout)
        backend = backend_named(backend, senses)
        super().__init__(
            backend,
            action_type_named(action_type, camera_config),
            senses,
            frame_skip=frame_skip,
            max_episode_steps=max_episode_steps,
            render_mode=render_mode,
            options=world_options(backend, biome=preferred_spawn_biome, break_speed=break_speed),
            num_empty_frames=num_empty_frames,
        )
        self.width, self.height = senses.size
        self.set_control_mode(control_mode)
        if reward_function is not None and not callable(reward_function):
            raise InputError(f"reward_function must be callable, not {reward_function!r}.")
        self.reward_function = reward_function or (
            self._reward_haul if obtain else SparseSurvivalReward()
        )
        self._set_goal(obtain, count)
        is_local = not self.bridge  # A game would have to be reached to be asked.
        fewest = len(backend.item_names) if is_local and isinstance(backend, NamesItems) else 1
        self.item_registry_size = whole("item_registry_size", item_registry_size, fewest, 2**31)
        parts = minecraft.observation_space(width, height, item_registry_size).spaces
        self._clicked = (False, False)
        self._attach(
            {key: part for key, part in parts.items() if frames or key != "rgb"}, callbacks
        )

    def has_window(self) -> bool:
        return bool(self.bridge and self.bridge.offers("human_input"))

    def episode_keys(self, notice: str) -> list[EpisodeKey] | None:
        return self.bridge.episode_keys(notice) if self.bridge else None

    def set_control_mode(self, mode: Mode) -> None:
        """Tell a backend that has a window of its own whose input to take."""
        if mode not in get_args(Mode):
            raise InputError(f"There is no control mode {mode!r}. {choices(mode, get_args(Mode))}")
        self.control_mode = mode

    def make_expert(
        self, obtain: str | None = None, count: int = 1, *, discrete: bool = False
    ) -> Policy:
        """A script that obtains the task's item, or so many of another, or else a diamond.

        It gives `Controls`, or if `discrete`, actions of the 15-component space.
        """
        from demoreel.sim.minecraft.expert import controls_expert

        if discrete and not isinstance(self._actions, SurvivalActions):
            raise InputError("The discrete expert needs action_type='survival'. Use the usual one.")
        if obtain is None and self._haul:
            return controls_expert(
                self.backend, self._haul.item, self._still_wanted, self.frame_skip, discrete
            )
        count = whole("count", count, 1)
        return controls_expert(
            self.backend, str(obtain or "diamond"), count, self.frame_skip, discrete
        )

    def _still_wanted(self) -> int:
        assert self._haul
        return self._count - self._haul.now

    def _set_goal(self, obtain: str | None, count: int) -> None:
        self._count, self._gained = whole("count", count, 1, 2**20), 0
        self._haul, self._kind = None if obtain is None else Haul(obtain), f"obtain {obtain}"
        if obtain is None and count != 1:
            raise InputError("count says how many to obtain, so give obtain=ITEM too.")
        if obtain is not None:
            if not (isinstance(obtain, str) and len(obtain.split()) == 1):
                raise InputError(
                    f"obtain is the name of an item, such as 'diamond', not {obtain!r}."
                )
            self._check_item(obtain)
            self.task = f"Obtain {count} {obtain.removeprefix('minecraft:').replace('_', ' ')}."

    def _check_item(self, item: str) -> None:
        if self.bridge:  # To a real game's /give, "log" is no item.
            names = self.bridge.item_names
            if names and not any(is_a(name, item) for name in names):
                raise InputError(f"The game has no item {item!r}. {choices(item, names)}".rstrip())
        elif isinstance(self.backend, TakesCommands):
            self.backend.check_command(f"/give @s {item}")

    def _interpret(self, action: Any) -> tuple[Controls, Sequence[str]]:
        controls = self.to_controls(action)
        if isinstance(self._actions, SurvivalActions) or isinstance(action, Controls):
            return controls, ()
        # In these types a click is a button that may be held for several steps, and counts once.
        was = self._clicked
        self._clicked = (
            controls.attack or controls.primary_click,
            controls.use or controls.secondary_click,
        )
        primary = controls.primary_click and not was[0]
        secondary = controls.secondary_click and not was[1]
        return replace(controls, primary_click=primary, secondary_click=secondary), ()

    def _observation(self, seen: BackendObservation) -> Observation:
        return seen.as_gym_observation()

    def _follow(self, events: Any) -> None:
        if self._haul and events:
            owed = max(self._count - self._haul.most, 0)
            self._gained += min(self._haul.follow(events), owed)

    def _judge(
        self, previous: BackendObservation, now: BackendTransition, info: Info
    ) -> tuple[float, bool]:
        reward, self._gained = self.reward_function(previous, now), 0
        if not hasattr(reward, "terms"):
            raise InputError(
                f"reward_function must return RewardResult(total, terms), not {reward!r}."
            )
        info["reward_terms"] = reward.terms
        if self._haul:
            info["is_success"] = self._haul.most >= self._count
        return reward.total, bool(now.terminated or info.get("is_success"))

    def _reward_haul(
        self, previous: BackendObservation, transition: BackendTransition
    ) -> RewardResult:
        return RewardResult(float(self._gained), {"items": float(self._gained)})

    def _progress(self) -> dict[str, Any]:
        haul = list(astuple(self._haul)) if self._haul else None
        return {"haul": haul, "gained": self._gained, "clicked": list(self._clicked)}

    def _restart(self, progress: Any) -> None:
        self._gained = progress["gained"] if progress else 0
        primary, secondary = progress["clicked"] if progress else (False, False)
        self._clicked = (bool(primary), bool(secondary))
        if self._haul:
            self._haul = Haul(*progress["haul"]) if progress else Haul(self._haul.item)
