"""Runs an env's callbacks, and notes what they changed so that replay can leave that out."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import numpy as np
from gymnasium import Space
from gymnasium.utils.env_checker import data_equivalence

from demoreel.schemas.errors import InputError
from demoreel.schemas.infos import CHANGED
from demoreel.sim.minecraft.callbacks.base import Callback, Compose, returned
from demoreel.sim.minecraft.controls import Controls

if TYPE_CHECKING:
    from demoreel.sim.minecraft.envs.base import Info, MinecraftEnv, Observation, StepTuple

Callbacks = Callback | Iterable[Callback] | str | os.PathLike[str] | Mapping[str, Any]
# Takes an earlier count of commands. Returns the count now, and a new observation if it has grown.
Refresh = Callable[[int], tuple[int, Any]]

_USERS: WeakValueDictionary[int, Chain] = WeakValueDictionary()  # Each callback's chain, by its id.


class Chain:
    def __init__(self, callbacks: Callbacks, sim: MinecraftEnv) -> None:
        if isinstance(callbacks, str | os.PathLike | Mapping):
            from demoreel.sim.minecraft.callbacks.files import load_callbacks

            callbacks = load_callbacks(callbacks)
        given = [callbacks] if not isinstance(callbacks, Iterable) else callbacks
        self._all, self._sim = Compose(given), sim
        # Callbacks have state, and gymnasium.make_vec gives the same ones to each of its envs.
        if any(id(callback) in _USERS for callback in self._all.callbacks):
            self._all = copy.deepcopy(self._all, {id(user._sim): sim for user in _USERS.values()})
        self._active = self._members = self._all.members(active=False)
        self.spaces: dict[str, Space[Any]] = {}
        for callback in self._members:
            self.spaces |= _attached(callback, sim)
        self.in_use = bool(self._members)
        _USERS.update(dict.fromkeys(map(id, self._all.callbacks), self))

    def before_reset(self) -> bool:
        anew = self._all.before_reset(self._sim, True)
        self._active = self._all.members(active=True)
        return anew

    def after_reset(
        self, obs: Observation, info: Info, refresh: Refresh
    ) -> tuple[Observation, Info]:
        watch = _ObservationTracker(obs, refresh, refresh(2**62)[0])
        for callback in self._active:
            given = callback.after_reset(self._sim, obs, info)
            obs, info = returned(callback, "after_reset", given)
            watch.catch_up(obs, info)
        obs = self._filled(obs)
        return obs, info | {CHANGED: watch.changed(obs)}

    def before_step(self, controls: Controls) -> Controls:
        for callback in self._active:
            given = returned(callback, "before_step", callback.before_step(self._sim, controls))
            controls = controls if given is controls else self._sim.to_controls(given)
        return controls

    def after_step(self, step: StepTuple, refresh: Refresh) -> StepTuple:
        watch, outcome = _ObservationTracker(step[0], refresh, 0), step[1:4]
        watch.catch_up(step[0], step[4])
        for callback in self._active:
            step = returned(callback, "after_step", callback.after_step(self._sim, *step))
            watch.catch_up(step[0], step[4])
        obs, info = self._filled(step[0]), step[4]
        fields = zip(("rewards", "terminated", "truncated"), outcome, step[1:4], strict=True)
        changed = [name for name, was, now in fields if was != now] + watch.changed(obs)
        return obs, *step[1:4], info | {CHANGED: changed}

    def _filled(self, obs: Observation) -> Observation:
        """Add blank values for the keys of callbacks that were not chosen for this episode."""
        return obs | {key: _blank(space) for key, space in self.spaces.items() if key not in obs}

    def render(self, image: Any) -> Any:
        for hook in ("before_render", "after_render"):
            for callback in self._active:
                image = returned(callback, hook, getattr(callback, hook)(self._sim, image))
        return image

    def close(self, close_backend: Callable[[], None]) -> None:
        members, self._members = self._members, []  # Closing again calls nobody.
        for key in [key for key, user in _USERS.items() if user is self]:
            del _USERS[key]
        try:
            for callback in members:
                callback.before_close(self._sim)
        finally:
            close_backend()
        for callback in members:
            callback.after_close(self._sim)


class _ObservationTracker:
    """Updates an observation as commands run, and finds the keys that callbacks have changed."""

    def __init__(self, obs: Observation, refresh: Refresh, commands: int) -> None:
        self._own, self._refresh, self._commands = _copied(obs), refresh, commands

    def catch_up(self, obs: Observation, info: Info) -> None:
        self._commands, seen = self._refresh(self._commands)
        if seen:
            fresh, news = seen
            self._own = _copied(fresh)
            obs |= fresh
            info |= news | {"events": [*info.get("events", ()), *news["events"]]}

    def changed(self, obs: Observation) -> list[str]:
        own = self._own
        return [
            f"obs_{key}"
            for key in obs
            if key not in own or not data_equivalence(own[key], obs[key], True)
        ]


def _attached(callback: Callback, sim: MinecraftEnv) -> dict[str, Space[Any]]:
    try:
        return callback.attach(sim) or {}
    except InputError as error:
        if (name := type(callback).__name__) in str(error):
            raise
        raise InputError(f"{name} cannot be used. {error}") from None


def _copied(obs: Observation) -> Observation:
    return {key: copy.copy(value) for key, value in obs.items()}


def _blank(space: Any) -> Any:
    if isinstance(space, Mapping):
        return {key: _blank(part) for key, part in space.items()}
    if space.shape is None:
        return ""
    return np.zeros(space.shape, space.dtype) if space.shape else 0
