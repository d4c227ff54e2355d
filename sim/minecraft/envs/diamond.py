"""demoreel/Diamond-v0: DreamerV3's Minecraft Diamond task, with its 25 actions."""

import reprlib
from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from demoreel.schemas.arguments import whole
from demoreel.schemas.capabilities import Policy
from demoreel.schemas.codecs import ActionCodec
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.leaves import as_numbers
from demoreel.sim.minecraft.callbacks.chain import Callbacks
from demoreel.sim.minecraft.codecs.diamond import ACTIONS, WOOD_ACTIONS, DiamondCodec
from demoreel.sim.minecraft.controls import Controls
from demoreel.sim.minecraft.envs.backend import (
    Backend,
    BackendObservation,
    BackendTransition,
    Event,
    NamesItems,
    TakesCommands,
)
from demoreel.sim.minecraft.envs.base import Info, MinecraftEnv, Observation
from demoreel.sim.minecraft.envs.settings import Senses, backend_named, world_options
from demoreel.sim.minecraft.envs.tasks import ItemTally, is_a
from demoreel.sim.minecraft.spaces import PITCH

MILESTONES = (
    "log", "planks", "stick", "crafting_table", "wooden_pickaxe", "cobblestone",
    "stone_pickaxe", "iron_ore", "furnace", "iron_ingot", "iron_pickaxe", "diamond",
)  # fmt: skip
TASK_TEXTS = {"diamond": "Obtain a diamond.", "wood": "Collect logs."}
_HEALTH_SCALE = 0.01
_CONTROLS = [controls for controls, _ in ACTIONS.values()]
_COMMANDS = [(command,) if command else () for _, command in ACTIONS.values()]


class DiamondActions:
    def __init__(self, count: int) -> None:
        self.space: Space[Any] = spaces.Discrete(count)
        self.codec: ActionCodec = DiamondCodec(count=count)
        self._count = count

    def checked(self, action: Any) -> int:
        """Return the index of an action that is given as an index or as a one-hot vector."""
        if isinstance(action, (int, np.integer)) and 0 <= action < self._count:
            return int(action)
        array = as_numbers(action)
        if array is not None and array.size == self._count and np.count_nonzero(array > 0) == 1:
            return int((array > 0).argmax())
        if array is not None and array.size == 1 and array.item() in range(self._count):
            return int(array.item())
        raise InputError(
            f"An action is a whole number from 0 to {self._count - 1}, a one-hot vector or "
            f"Controls, not {reprlib.repr(action)}."
        )

    def to_controls(self, action: Any, in_screen: bool) -> Controls:
        return _CONTROLS[self.checked(action)]

    def to_action(self, controls: Controls) -> int:
        return int(self.codec.encode(controls.to_array()))


class DiamondEnv(MinecraftEnv):
    """The env behind demoreel/Diamond-v0, which is DreamerV3's Minecraft Diamond task.

    The player earns 1 for first holding each of 12 items, from a log to a diamond. An action is an
    index into `action_names`, or a one-hot vector. A step is one tick.

    Args:
        task: "diamond", or "wood". The wood task has only the first 12 actions, pays 1 for each
            log, and counts three logs as a success.
        size: The frame's width and height.
        break_speed: How many times as fast as usual blocks break.
        sticky_attack: The number of steps for which attack stays down. It applies only if
            `break_speed` is 1.
        sticky_jump: The number of steps for which jump and forward stay down.
        pitch_limit: How far the player can look up and down, in degrees. A turn is 15 degrees, and
            a turn that would pass the limit is dropped.
        stop_on_success: End the episode on success. By default it goes on, as in DreamerV3.
        max_episode_steps: The step limit. `gymnasium.make` applies it as a `TimeLimit`, so read it
            from `env.spec`.
        backend: "world" for the built-in world, which "mock" also names, or your own `Backend` that
            takes commands and has `item_names`.
        render_mode: "rgb_array" or None.
        callbacks: A list of callbacks, or the path or content of a task file.
        preferred_spawn_biome: The biome in which the player starts. The default is any biome that
            has trees.
        num_empty_frames: The number of idle steps that pass at each reset, before the first
            observation.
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
        action_names: The name of each action.
        item_names: The name of each item in the `inventory`, `inventory_max` and `equipped`
            observations.
        backend: The game behind the env.

    Example:
        env = gym.make("demoreel/Diamond-v0", stop_on_success=True)
        observation, info = env.reset(seed=0)
        env.step(env.unwrapped.action_names.index("forward"))
    """

    _owed: int  # Reward that has been earned and not yet paid.
    _attacking: int  # Steps for which a key stays down.
    _jumping: int

    def __init__(
        self,
        task: str = "diamond",
        *,
        size: Sequence[int] = (64, 64),
        break_speed: float = 100.0,
        sticky_attack: int = 30,
        sticky_jump: int = 10,
        pitch_limit: Sequence[float] = (-60, 60),
        stop_on_success: bool = False,
        max_episode_steps: int | None = 36_000,
        backend: Backend | str = "world",
        render_mode: str | None = None,
        callbacks: Callbacks = (),
        preferred_spawn_biome: str | None = None,
        num_empty_frames: int = 0,
        frames: bool = True,
        render_size: Sequence[int] | None = None,
        depth: bool = False,
        segmentation: bool = False,
        voxels: int | Sequence[int] | None = None,
    ) -> None:
        if task not in TASK_TEXTS:
            raise InputError(f"There is no task {task!r}. {choices(task, TASK_TEXTS)}")
        if not (np.shape(pitch_limit) == (2,) and pitch_limit[0] <= 0 <= pitch_limit[1]):
            raise InputError(
                f"pitch_limit is degrees up and down, such as (-60, 60), not {pitch_limit!r}."
            )
        self.action_names = list(ACTIONS)[: WOOD_ACTIONS if task == "wood" else None]
        senses = Senses.of(size, frames, render_size, depth, segmentation, voxels)
        backend = backend_named(backend, senses)
        super().__init__(
            backend,
            DiamondActions(len(self.action_names)),
            senses,
            frame_skip=1,
            max_episode_steps=max_episode_steps,
            render_mode=render_mode,
            options=world_options(backend, biome=preferred_spawn_biome, break_speed=break_speed),
            num_empty_frames=num_empty_frames,
        )
        self.require(TakesCommands, "Diamond-v0")
        names: NamesItems = self.require(NamesItems, "Diamond-v0")
        self.item_names = list(names.item_names)
        self._numbers = {name: number for number, name in enumerate(self.item_names)}
        self.task = TASK_TEXTS[task]
        self._is_wood, self._stops = task == "wood", stop_on_success
        self._pitch_limit = (float(pitch_limit[0]), float(pitch_limit[1]))
        self._kind, self._is_slow = task, False
        self._sticky_attack = whole("sticky_attack", sticky_attack, 0, 10_000)
        self._sticky_jump = whole("sticky_jump", sticky_jump, 0, 10_000)
        self._counted: Any = None
        self._inventory = self._most = np.zeros(len(self.item_names), np.float32)
        self._restart(None)
        self._attach(self._spaces(), callbacks)

    def make_expert(self, *, fair: bool = False) -> Policy:
        """Make a script that plays the task, and goes on collecting once it has succeeded.

        Args:
            fair: Make the script decide only by what the picture and the inventory show. It
                succeeds less often than the usual script, which sees through stone, but it can be
                imitated.

        Example:
            env = gym.make("demoreel/Diamond-v0")
            observation, info = env.reset(seed=0)
            expert = env.unwrapped.make_expert()
            env.step(expert(observation))
        """
        from demoreel.sim.minecraft.expert import diamond_expert, fair_expert

        if fair:
            return fair_expert(self.backend, self.action_names, self._pitch_limit)
        return diamond_expert(
            self.backend, self._hauls[-1].item, self.action_names, self._pitch_limit
        )

    def _spaces(self) -> dict[str, Space[Any]]:
        (width, height), items = self.senses.size, (len(self.item_names),)
        parts: dict[str, Space[Any]] = {"image": spaces.Box(0, 255, (3, height, width), np.uint8)}
        return {
            **(parts if self.senses.frames else {}),
            **{key: spaces.Box(0, 36 * 64, items) for key in ("inventory", "inventory_max")},
            "equipped": spaces.Box(0, 1, items),
            **{key: spaces.Box(0, 1, (1,)) for key in ("health", "hunger", "breath")},
        }

    def _interpret(self, action: Any) -> tuple[Controls, Sequence[str]]:
        if isinstance(action, Controls):
            return self.to_controls(action), ()
        index = self._actions.checked(action)
        controls = _CONTROLS[index]
        if controls.attack and self._is_slow:  # With fast breaking there is no need to hold it.
            self._attacking = self._sticky_attack
        self._jumping = self._sticky_jump if controls.jump else self._jumping
        if self._attacking:
            controls = replace(controls, attack=True, jump=False)
            self._attacking -= 1
        if self._jumping:
            controls, self._jumping = _jumping(controls), self._jumping - 1
        if controls.pitch_delta:
            assert self._last
            pitch = round(self._last.observation.pose.item(PITCH) * 90, 3) + controls.pitch_delta
            low, high = self._pitch_limit
            if pitch < low if controls.pitch_delta < 0 else pitch > high:
                controls = replace(controls, pitch_delta=0.0)
        return controls, _COMMANDS[index]

    def _observation(self, seen: BackendObservation) -> Observation:
        if seen.inventory_counts is not self._counted:
            self._counted = seen.inventory_counts
            counts = np.bincount(seen.inventory_ids, seen.inventory_counts, len(self.item_names))
            self._inventory = counts.astype(np.float32)
            self._most = np.maximum(self._most, self._inventory)
        equipped, vitals = np.zeros(len(self.item_names), np.float32), seen.vitals.copy()
        equipped[seen.inventory_ids.item(seen.equipped_slot)] = 1
        observation: Observation = {
            "inventory": self._inventory.copy(),
            "inventory_max": self._most.copy(),
            "equipped": equipped,
            "health": vitals[0:1],
            "hunger": vitals[1:2],
            "breath": vitals[3:4],
        }
        if seen.rgb is not None:
            observation["image"] = seen.rgb.transpose(2, 0, 1).copy()
        return observation

    def _forget(self, progress: Any, options: dict[str, Any]) -> None:
        self._counted, self._is_slow = None, options.get("break_speed") == 1
        self._most = np.zeros_like(self._most)
        if progress:
            self._most[:], self._is_slow = progress.get("most", 0), bool(progress.get("is_slow"))

    def _follow(self, events: Any) -> None:
        for event in events:
            if event["type"] == "inventory_delta":
                self._count(event)

    def _count(self, event: Event) -> None:
        number = self._numbers.get(event["item"].removeprefix("minecraft:"), 0)
        self._most[number] = max(self._most[number], event["after"] if number else 0)
        if 0 <= (place := _milestone(event["item"])) < len(self._hauls):
            haul = self._hauls[place]
            had = haul.most
            if (risen := haul.follow([event])) and (self._is_wood or not had):
                self._owed += risen if self._is_wood else 1
                self._achieved[haul.item] = True

    def _judge(
        self, previous: BackendObservation, now: BackendTransition, info: Info
    ) -> tuple[float, bool]:
        health = _HEALTH_SCALE * (now.observation.vitals.item(0) - previous.vitals.item(0))
        # As in the reference, the first step earns nothing. What it gained is paid by the next.
        items, health = (0, 0.0) if self._steps == 1 else (self._owed, health)
        self._owed -= items
        success = self._hauls[-1].most >= (3 if self._is_wood else 1)
        info["reward_terms"] = {"items": float(items), "health": health}
        info["achievements"], info["is_success"] = self._achieved.copy(), success
        return items + health, bool(now.terminated or (success and self._stops))

    def _progress(self) -> dict[str, Any]:
        return {
            "hauls": [list(astuple(haul)) for haul in self._hauls],
            "counters": [self._owed, self._attacking, self._jumping],
            "most": self._most.tolist(),
            "is_slow": self._is_slow,
        }

    def _restart(self, progress: Any) -> None:
        fresh = [[item] for item in MILESTONES[: 1 if self._is_wood else None]]
        self._hauls = [ItemTally(*haul) for haul in (progress["hauls"] if progress else fresh)]
        self._owed, self._attacking, self._jumping = progress["counters"] if progress else (0, 0, 0)
        self._achieved = {haul.item: haul.most > 0 for haul in self._hauls}


@lru_cache(maxsize=1024)
def _milestone(item: str) -> int:
    return next((place for place, name in enumerate(MILESTONES) if is_a(item, name)), -1)


@lru_cache(maxsize=128)
def _jumping(controls: Controls) -> Controls:
    return replace(controls, jump=True, move_z=0.0 if controls.move_z < 0 else 1.0)
