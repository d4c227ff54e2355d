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
from demoreel.sim.minecraft.envs.tasks import ItemTally, is_a


class SurvivalEnv(MinecraftEnv):
    """The env behind demoreel/Survival-v0: open-ended play, or the task of obtaining an item.

    It has the spaces, parameters and info of minecraft-gym's env, so it can take that env's place.

    Args:
        backend: "world" for the built-in world, which "mock" also names, "socket" for a real game,
            or your own `Backend`.
        host: The game's address, for `backend="socket"`.
        port: The game's port, for `backend="socket"`.
        bridge_timeout: The seconds to wait for the game to answer, for `backend="socket"`.
        width: The frame's width. A frame may have up to 4,194,304 pixels.
        height: The frame's height.
        frame_skip: The number of ticks in a step, up to 1,000. A second has 20 ticks.
        max_episode_steps: The step limit. `gymnasium.make` applies it as a `TimeLimit`, so read it
            from `env.spec`.
        item_registry_size: The bound on item ids in the observation space.
        control_mode: Whose input a real game takes: "agent", "human" or "dagger". The built-in
            world has no window, so it ignores this.
        render_mode: "rgb_array" or None.
        reward_function: Your own `f(previous, transition)`, which returns a `RewardResult`. The
            default is `SparseSurvivalReward()`, unless you give `obtain`.
        obtain: The name of an item to obtain. Each item gained earns 1, and items held at the start
            do not count.
        count: How many of that item to obtain. The last one ends the episode with
            `info["is_success"]`.
        action_type: The action space: "survival" for 15 components, or MineStudio's "env" or
            "agent".
        camera_config: The camera's bins for the "env" and "agent" types, as a dict of
            `camera_binsize`, `camera_maxval`, `camera_mu` and `camera_quantization_scheme`.
        callbacks: A list of callbacks, or the path or content of a task file.
        preferred_spawn_biome: The biome in which the player starts. The default is any biome that
            has trees.
        num_empty_frames: The number of idle steps that pass at each reset, before the first
            observation.
        break_speed: How many times as fast as usual blocks break.
        frames: With False, the env draws nothing and leaves the picture out of the observation.
        render_size: The (width, height) of the picture from `render()`. The observation then shows
            the same view at its own size.
        depth: Add `obs["depth"]`, which is each pixel's distance in blocks along the line of sight.
            The sky is at 48.
        segmentation: Add `obs["segmentation"]`, which is each pixel's index into
            `backend.label_names`. The sky is 0.
        voxels: Add `obs["voxels"]`, which is the block ids around the player's feet. Give a radius,
            or a box as [x from, x to, y from, y to, z from, z to] with each upper end left out.

    Attributes:
        backend: The game behind the env.

    Example:
        env = gym.make("demoreel/Survival-v0", obtain="stone_pickaxe", depth=True)
        observation, info = env.reset(seed=0)
        env.step(env.action_space.sample())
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
        is_local = not self.bridge  # Asking a real game for its items would need a connection.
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
        self,
        obtain: str | None = None,
        count: int = 1,
        *,
        discrete: bool = False,
        fair: bool = False,
    ) -> Policy:
        """Make a scripted policy that obtains an item in the built-in world.

        Args:
            obtain: The item. The default is the item of the env's task, or else a diamond.
            count: How many to obtain. It is ignored if the expert plays the env's own task.
            discrete: Return actions of the 15-component space, in place of `Controls`.
            fair: Dig straight down for stone, which a learner with pixels can imitate. This expert
                is discrete, and it refuses an item that needs ore.

        Example:
            env = gym.make("demoreel/Survival-v0")
            observation, info = env.reset(seed=0)
            expert = env.unwrapped.make_expert("iron_sword", 2)
            env.step(expert(observation))
        """
        from demoreel.sim.minecraft.expert import controls_expert

        discrete = discrete or fair
        if discrete and not isinstance(self._actions, SurvivalActions):
            raise InputError("The discrete expert needs action_type='survival'. Use the usual one.")
        manner = self.frame_skip, discrete, fair
        if obtain is None and self._haul:
            return controls_expert(self.backend, self._haul.item, self._still_wanted, *manner)
        count = whole("count", count, 1)
        return controls_expert(self.backend, str(obtain or "diamond"), count, *manner)

    def _still_wanted(self) -> int:
        assert self._haul
        return self._count - self._haul.now

    def _set_goal(self, obtain: str | None, count: int) -> None:
        self._count, self._gained = whole("count", count, 1, 2**20), 0
        self._haul, self._kind = None if obtain is None else ItemTally(obtain), f"obtain {obtain}"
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
            self._haul = ItemTally(*progress["haul"]) if progress else ItemTally(self._haul.item)
