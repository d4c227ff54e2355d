"""Callbacks that replace the env's reward."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from demoreel.schemas.errors import InputError, choices
from demoreel.sim.minecraft.callbacks.base import Callback, settings
from demoreel.sim.minecraft.controls import Controls
from demoreel.sim.minecraft.envs.backend import Event, NamesItems, SeesMore
from demoreel.sim.minecraft.envs.tasks import is_a

if TYPE_CHECKING:
    from demoreel.sim.minecraft.envs.base import Info, MinecraftEnv, Observation, StepTuple

# A portal is a 4 x 5 frame, which is True here, around an opening.
_PORTAL = np.pad(np.zeros((3, 2), bool), 1, constant_values=True)
_NEAR = (-7, 8) * 3


class _Rule(msgspec.Struct, forbid_unknown_fields=True):
    event: str
    objects: Annotated[list[str], msgspec.Meta(min_length=1)]
    reward: float = 1.0
    identity: str | None = None
    max_reward_times: float = float("inf")


class RewardsCallback(Callback):
    """Replaces the env's reward with rewards for events, such as killing a sheep.

    Args:
        reward_cfg: A list of rules. Each has an `event`, the `objects` that the event must happen
            to, and a `reward`, which is 1 by default. A rule pays at most once in a step, and at
            most `max_reward_times` in an episode. Rules with the same `identity` share that count.

    Example:
        from demoreel.sim.callbacks import RewardsCallback
        rules = [{"event": "kill_entity", "objects": ["sheep"], "max_reward_times": 3}]
        env = gym.make("demoreel/Survival-v0", callbacks=[RewardsCallback(rules)])
    """

    def __init__(self, reward_cfg: Sequence[Mapping[str, Any]]) -> None:
        self._rules = settings(reward_cfg, list[_Rule], "reward_cfg")
        self._paid: Counter[str] = Counter()

    def attach(self, sim: MinecraftEnv) -> dict[str, Any]:
        for rule in self._rules:
            if sim.bridge and rule.event not in (reported := sim.bridge.event_types):
                raise InputError(
                    f"The game at {sim.bridge.address} does not report the event {rule.event!r}. "
                    f"{choices(rule.event, reported)}"
                )
        known = getattr(sim.backend, "event_objects", {})
        for rule in self._rules if known else ():
            if rule.event not in known:
                raise InputError(f"There is no event {rule.event!r}. {choices(rule.event, known)}")
            for name in rule.objects:
                if not any(is_a(other, name) for other in known[rule.event]):
                    remedy = choices(name, known[rule.event])
                    raise InputError(
                        f"{rule.event} never happens to {name!r} in this world. {remedy}"
                    )
        return {}

    def after_reset(
        self, sim: MinecraftEnv, obs: Observation, info: Info
    ) -> tuple[Observation, Info]:
        self._paid.clear()
        return obs, info

    def after_step(
        self,
        sim: MinecraftEnv,
        obs: Observation,
        reward: float,
        terminated: bool,
        truncated: bool,
        info: Info,
    ) -> StepTuple:
        terms: dict[str, float] = {}
        for number, rule in enumerate(self._rules):
            identity = rule.identity or f"{rule.event} {number}"
            is_open = self._paid[identity] < rule.max_reward_times
            if is_open and any(_meets(event, rule) for event in info["events"]):
                self._paid[identity] += 1
                terms[identity] = terms.get(identity, 0.0) + rule.reward
        total = float(sum(terms.values()))
        return obs, total, terminated, truncated, info | {"reward_terms": terms}


def _meets(event: Event, rule: _Rule) -> bool:
    subject = event.get("item") or event.get("block") or event.get("entity") or ""
    return event["type"] == rule.event and any(is_a(subject, name) for name in rule.objects)


class GateRewardsCallback(Callback):
    """Replaces the env's reward with the progress on a Nether portal's frame near the player.

    The reward is the change in a score. The score counts the obsidian in the best frame within 7
    blocks, and the frame's last two blocks count double. It loses 1 for each obsidian in the
    frame's opening, and 0.1 for every obsidian nearby.

    Example:
        from demoreel.sim.callbacks import GateRewardsCallback
        env = gym.make("demoreel/Survival-v0", callbacks=[GateRewardsCallback()])
    """

    def attach(self, sim: MinecraftEnv) -> dict[str, Any]:
        sim.require(SeesMore, "GateRewardsCallback")
        backend: NamesItems = sim.require(NamesItems, "GateRewardsCallback")
        self._obsidian = backend.item_names.index("obsidian")
        self._score: float | None = None
        return {}

    def after_reset(
        self, sim: MinecraftEnv, obs: Observation, info: Info
    ) -> tuple[Observation, Info]:
        self._score = None  # Later callbacks may yet build, which earns nothing.
        return obs, info

    def before_step(self, sim: MinecraftEnv, action: Controls) -> Controls:
        self._score = self._measure(sim) if self._score is None else self._score
        return action

    def after_step(
        self,
        sim: MinecraftEnv,
        obs: Observation,
        reward: float,
        terminated: bool,
        truncated: bool,
        info: Info,
    ) -> StepTuple:
        was, self._score = self._score or 0.0, self._measure(sim)
        terms = {"gate": self._score - was}
        return obs, terms["gate"], terminated, truncated, info | {"reward_terms": terms}

    def _measure(self, sim: MinecraftEnv) -> float:
        backend: SeesMore = sim.require(SeesMore, "GateRewardsCallback")
        return _score(backend.voxels(_NEAR) == self._obsidian)


def _score(obsidian: Any) -> float:
    best = 0.0
    for across in (0, 2) if obsidian.any() else ():
        frames = sliding_window_view(np.pad(obsidian, (0, 4)), _PORTAL.shape, axis=(1, across))
        frames = frames[frames[..., 0, 0]]  # A frame starts from a block at its lowest corner.
        built, blocked = (frames & _PORTAL).sum(axis=(1, 2)), (frames & ~_PORTAL).sum(axis=(1, 2))
        best = max(best, (built + np.maximum(built - 12, 0) - blocked).max() - 0.1 * obsidian.sum())
    return float(best)
