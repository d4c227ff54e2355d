"""The built-in world as a backend: its observations, events and info."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.columns import Mode
from demoreel.schemas.controls import Controls
from demoreel.sim.backend import BackendObservation, BackendTransition, Event
from demoreel.sim.world.blocks import NAMES
from demoreel.sim.world.exact import tanh
from demoreel.sim.world.hud import draw_hud
from demoreel.sim.world.render import render_view
from demoreel.sim.world.terrain import SIZE
from demoreel.sim.world.world import FULL_HEALTH, RULES_VERSION, World

_GAME, _INVENTORY, _DEATH = 0, 1, 4  # Values of ui_mode.
_NOON = 6000


class WorldBackend:
    """It has no window, so it executes the controls that it is given in every control mode."""

    rules_version = RULES_VERSION
    item_count = len(NAMES)
    world: World

    def __init__(self) -> None:
        self._frame: NDArray[np.uint8] | None = None

    def reset(
        self, *, seed: int, options: dict[str, Any], width: int, height: int
    ) -> BackendTransition:
        self.world = World(seed)
        self._size = (width, height)
        info = {"reset_mode": "hard", "requested_seed": seed, "requested_seed_matches_world": True}
        return BackendTransition(self._observe(), info=info | self._context())

    def step(self, control: Controls, *, frame_skip: int, control_mode: Mode) -> BackendTransition:
        world = self.world
        health, items, ui_mode = world.health, world.inventory.totals(), self._ui_mode()
        world.step(control, frame_skip)
        events = _health_events(health, world.health) + _item_events(
            items, world.inventory.totals()
        )
        if self._ui_mode() != ui_mode:
            events.append({"type": "ui_changed", "before": ui_mode, "after": self._ui_mode()})
        info = {
            "control_source": "agent",
            "policy_action": control.to_dict(),
            "human_action": None,
            "executed_action": control.to_dict(),
        }
        return BackendTransition(
            self._observe(), not world.health, False, events, info | self._context()
        )

    def render(self) -> NDArray[np.uint8] | None:
        return None if self._frame is None else self._frame.copy()

    def close(self) -> None:
        self._frame = None

    def state_hash(self) -> str:
        return self.world.state_hash()

    def _ui_mode(self) -> int:
        return _DEATH if not self.world.health else _INVENTORY if self.world.screen else _GAME

    def _observe(self) -> BackendObservation:
        world, body = self.world, self.world.body
        self._frame = render_view(world, *self._size)
        draw_hud(self._frame, world)
        x, y, z = body.position
        pose = [
            *(tanh((x - SIZE / 2) / 1024), (y - 128) / 192, tanh((z - SIZE / 2) / 1024)),
            *map(tanh, body.velocity),
            *(body.yaw / 180, body.pitch / 90, 1 if body.on_ground else -1),
            min(body.fallen / 40, 1),
        ]
        # Health, food, armour, air, experience, on the ground, on fire, under water.
        vitals = [world.health / FULL_HEALTH, 1, 0, 1, 0, body.on_ground, 0, 0]
        ids, counts = zip(*world.inventory.slots, strict=True)
        return BackendObservation(
            rgb=self._frame,
            vitals=np.array(vitals, np.float32),
            pose=np.array(pose, np.float32),
            inventory_ids=np.array(ids, np.int32),
            inventory_counts=np.array(counts, np.int32),
            equipped_slot=world.inventory.selected,
            ui_mode=self._ui_mode(),
            tick=world.tick,
            world_seed=world.seed,
        )

    def _context(self) -> dict[str, Any]:
        x, y, z = self.world.body.eye
        context = {
            "day_time": _NOON,
            "raining": False,
            "light_level": 15,
            "can_see_sky": bool(y > self.world.terrain.tops[int(x), int(z)]),
            "submerged": False,
            "hostile_count": 0,
        }
        return {"backend": "world", "privileged_context": context}


def _health_events(before: int, after: int) -> list[Event]:
    if after == before:
        return []
    lost = float(before - after)
    change = {"before": float(before), "after": float(after), "delta": -lost}
    events: list[Event] = [
        {"type": "damage", "amount": lost},
        {"type": "health_lost", "amount": lost},
        {"type": "vital_delta", "vital": "health", **change},
    ]
    return events if after else [*events, {"type": "death"}]


def _item_events(before: Counter[int], after: Counter[int]) -> list[Event]:
    events: list[Event] = []
    for item in sorted(before | after):
        name, delta = f"minecraft:{NAMES[item]}", after[item] - before[item]
        if delta:
            change = {"before": before[item], "after": after[item], "delta": delta}
            events.append({"type": "inventory_delta", "item": name, **change})
        if delta > 0:
            events.append({"type": "inventory_increased", "item": name, "count": delta})
    return events
