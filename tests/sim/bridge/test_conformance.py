"""Each planted fault fails the check that is there to find it."""

import time
from dataclasses import replace

import numpy as np
import pytest

from bridges import Altered, WorldWithWindow, serving, with_window
from demoreel import Controls
from demoreel.sim import BridgeError
from demoreel.sim.minecraft.bridge import conformance
from demoreel.sim.minecraft.bridge.client import SocketBackend
from demoreel.sim.minecraft.bridge.session import Session
from demoreel.sim.minecraft.controls import CONTROL_NAMES
from demoreel.sim.minecraft.world.backend import WorldBackend

IDLE = Controls()
AXES = [name for name in CONTROL_NAMES if isinstance(getattr(IDLE, name), float)]


def outcome(check, port):
    (found,) = conformance.conform(SocketBackend(port=port), [check])
    return found


def assert_fails(check, new_world):
    with serving(lambda: Session(new_world())) as port:
        found = outcome(check, port)
    assert found.status == "failed", found


def changing(name, change):
    class Faulty(WorldBackend):
        def step(self, control, **options):
            value = change(getattr(control, name))
            return super().step(replace(control, **{name: value}), **options)

    return Faulty


def drawing(change):
    class Faulty(WorldBackend):
        def draw(self, width, height):
            return np.ascontiguousarray(change(super().draw(width, height)))

    return Faulty


class OneTickMore(WorldBackend):
    def step(self, control, *, frame_skip, control_mode):
        return super().step(control, frame_skip=frame_skip + 1, control_mode=control_mode)


class TicksTwice(WorldBackend):
    """And counts as if it did not."""

    def step(self, control, *, frame_skip, control_mode):
        transition = super().step(control, frame_skip=2 * frame_skip, control_mode=control_mode)
        transition.observation.tick //= 2
        return transition


class EveryTick(WorldBackend):
    """What should happen once a step happens at each tick."""

    def step(self, control, *, frame_skip, control_mode):
        for _ in range(frame_skip):
            transition = super().step(control, frame_skip=1, control_mode=control_mode)
        return transition


class NeverFrozen(WorldBackend):
    """As in minecraft-gym's mod, the player moves on between steps while the tick stands still."""

    _since = 0.0

    def step(self, control, **options):
        if 0.25 < time.monotonic() - self._since < 5:
            self.world.step(IDLE, 5)
            self.world.game.tick -= 5
        self._since = time.monotonic()
        return super().step(control, **options)


class StaleFrames(WorldBackend):
    def step(self, control, **options):
        before, transition = self.render(), super().step(control, **options)
        transition.observation.rgb = before
        return transition


class ClampedYaw(WorldBackend):
    _yaw = 0.0

    def step(self, control, **options):
        transition, self._yaw = super().step(control, **options), self._yaw + control.yaw_delta
        transition.observation.pose[6] = np.clip(self._yaw / 180, -1, 1)
        return transition


class KeepsBlocks(WorldBackend):
    def reset(self, **arguments):
        terrain = self._world and self._world.terrain
        transition = super().reset(**arguments)
        if terrain:
            self.world.terrain.blocks[:] = terrain.blocks
        return transition


class KeepsPlayer(WorldBackend):
    def reset(self, **arguments):
        return self.observe() if self._world else super().reset(**arguments)


class CommandsTakeTime(WorldBackend):
    def run_command(self, command):
        super().run_command(command)
        self.world.step(IDLE, 1)


@pytest.mark.parametrize("name", CONTROL_NAMES)
def test_a_control_that_does_nothing(name):
    assert_fails(name, changing(name, lambda value: getattr(IDLE, name)))


@pytest.mark.parametrize("name", AXES)
def test_an_axis_that_goes_the_wrong_way(name):
    assert_fails(name, changing(name, lambda value: -value))


@pytest.mark.parametrize(
    ("check", "fault"),
    [
        ("frame size", drawing(lambda frame: frame[:64, :64])),
        ("frame size", drawing(np.zeros_like)),
        ("frame is upright", drawing(np.flipud)),
        ("frame is current", StaleFrames),
        ("tick count", OneTickMore),
        ("tick count", TicksTwice),
        ("frozen between steps", NeverFrozen),
        *((name, EveryTick) for name in ("inventory", "drop", "yaw_delta", "pitch_delta")),
        ("yaw_delta", ClampedYaw),
        ("reset", KeepsPlayer),
        ("blocks restored", KeepsBlocks),
        ("commands", CommandsTakeTime),
    ],
)
def test_a_planted_fault(check, fault):
    assert_fails(check, fault)


@pytest.mark.parametrize(("hands", "status"), [({}, "passed"), ({3: IDLE}, "failed")])
def test_input_that_nobody_gave(hands, status):
    with with_window(hands) as port:
        assert outcome("modes", port).status == status


@pytest.mark.parametrize(("seconds", "status"), [(0.1, "passed"), (0, "failed")])
def test_a_game_that_does_not_keep_time(seconds, status, monkeypatch):
    clock = [0.0]

    def pace(request, reply):
        clock[0] += seconds
        return reply

    monkeypatch.setattr(conformance.rules, "monotonic", lambda: clock[0])
    with with_window({}, "real_time", alter=pace) as port:
        assert outcome("real time", port).status == status


def test_the_title_screen_is_one_error_and_not_a_failure_of_every_check():
    def at_title(request, reply):
        refusal = {"ok": False, "code": "no_world", "error": "No world"}
        return refusal if request["type"] == "reset" else reply

    with (
        serving(lambda: Altered(WorldWithWindow({}), at_title, capabilities=[])) as port,
        pytest.raises(BridgeError, match="Load a single-player world"),
    ):
        list(conformance.conform(SocketBackend(port=port)))
