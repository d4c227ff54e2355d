"""Corrects the labels from a mod that lacks `gathered_input`, as minecraft-gym's mod does.

That mod samples the keys once, as a step starts. It also reports how the view and the cursor have
moved since the last step started, whoever moved them. Its yaw sticks at 180 degrees.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from demoreel.schemas.columns import Mode
from demoreel.schemas.errors import DemoreelError
from demoreel.schemas.touches import NUDGE_PIXELS
from demoreel.sim.minecraft.controls import Controls
from demoreel.sim.minecraft.envs.backend import BackendObservation, BackendTransition
from demoreel.sim.minecraft.scheme import DEGREES_PER_PIXEL
from demoreel.sim.minecraft.spaces import CONTAINER, GAME, INVENTORY, PITCH, YAW

_NUDGE = NUDGE_PIXELS * DEGREES_PER_PIXEL

Run = Callable[[Mode], BackendTransition]  # Runs a step in the game.
_TOGGLES = ((GAME, INVENTORY), (INVENTORY, GAME), (CONTAINER, GAME))
_STILL = 0.05  # Degrees: above float32's rounding, and below one count of a mouse.
_UNMOVED: dict[str, Any] = dict.fromkeys(
    ("yaw_delta", "pitch_delta", "cursor_x_delta", "cursor_y_delta"), 0.0
)


class Mender:
    """Gives one episode's steps the labels that `gathered_input` promises, as nearly as it can."""

    def __init__(self, first: BackendObservation) -> None:
        self._last = first
        # The yaw at the last step's start, summed from turns.
        self._yaw = 180 * first.pose.item(YAW)
        self._ahead: BackendTransition | DemoreelError | None = None
        self._touched = False

    def step(self, asked: Controls, mode: Mode, run: Run) -> BackendTransition:
        ahead, self._ahead = self._ahead, None
        if isinstance(ahead, DemoreelError):
            raise ahead
        # The mod's own DAgger takes the policy's turns for a person's, so the choice is made here.
        by_human = mode == "human" or (mode == "dagger" and self._touched)
        now = ahead or run("human" if by_human else "agent")
        for event in now.events:
            if event.get("vital") == "hunger":
                event["vital"] = "food"
        sampled = Controls.from_mapping(now.info.get("human_action") or {})
        self._yaw = _wrapped(self._yaw + sampled.yaw_delta)
        if now.info.get("control_source") != "human":
            self._touched = self._has_interfered(asked, sampled, now.observation)
            now.info["human_action"] = None
        else:
            if by_human and not now.terminated:
                self._look_ahead(run)
            played = self._played(sampled, now.observation)
            self._touched = played != Controls()
            now.info |= {"human_action": played.to_dict(), "executed_action": played.to_dict()}
            if _yaw_of(now.observation) is None:
                now.observation.pose[YAW] = _wrapped(self._yaw + played.yaw_delta) / 180
        self._last = now.observation
        return now

    def _look_ahead(self, run: Run) -> None:
        """Run the next step now, since only its report says how the person turned in this step."""
        try:
            self._ahead = run("human")
        except DemoreelError as error:  # This step is whole, so the failure is the next one's.
            self._ahead = error

    def _played(self, sampled: Controls, now: BackendObservation) -> Controls:
        if isinstance(self._ahead, BackendTransition):
            later = Controls.from_mapping(self._ahead.info["human_action"])
            moved = {name: getattr(later, name) for name in _UNMOVED}
        else:  # This is the person's last step, so infer the turn from the pose.
            yaw, pitch = self._turn(now)
            moved = _UNMOVED | {
                "yaw_delta": yaw if yaw and abs(yaw) > _STILL else 0.0,
                "pitch_delta": pitch,
            }
        in_screen = self._last.ui_mode != GAME
        return replace(
            sampled,
            **moved,
            inventory=(self._last.ui_mode, now.ui_mode) in _TOGGLES,
            hotbar_slot=-1 if now.equipped_slot == self._last.equipped_slot else now.equipped_slot,
            primary_click=sampled.primary_click and in_screen,
            secondary_click=sampled.secondary_click and in_screen,
        )

    def _has_interfered(self, asked: Controls, sampled: Controls, now: BackendObservation) -> bool:
        """Whether a person held a key, or turned the view by more than a nudge."""
        yaw, pitch = self._turn(now)
        was = _pitch_of(self._last)
        return (
            replace(sampled, **_UNMOVED) != Controls()
            or (yaw is not None and abs(_wrapped(yaw - asked.yaw_delta)) >= _NUDGE)
            or abs(was + pitch - min(max(was + asked.pitch_delta, -90), 90)) >= _NUDGE
        )

    def _turn(self, now: BackendObservation) -> tuple[float | None, float]:
        was, yaw = _yaw_of(self._last), _yaw_of(now)
        turn = None if was is None or yaw is None else _wrapped(yaw - was)
        return turn, _pitch_of(now) - _pitch_of(self._last)


def _yaw_of(seen: BackendObservation) -> float | None:
    """Return the yaw in degrees, or None if it may be stuck at 180."""
    yaw = seen.pose.item(YAW)
    return 180 * yaw if abs(yaw) < 1 else None


def _pitch_of(seen: BackendObservation) -> float:
    return 90 * seen.pose.item(PITCH)


def _wrapped(degrees: float) -> float:
    return (degrees + 180) % 360 - 180
