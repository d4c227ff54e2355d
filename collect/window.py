"""A person who plays at a game's own window."""

import logging
import math
from time import sleep
from typing import Any

import gymnasium as gym

from demoreel.collect.human import Duty, Move, Status, Verdict
from demoreel.schemas.capabilities import HasWindow, env_facts, window_of
from demoreel.schemas.controls import Controls
from demoreel.schemas.errors import InputError
from demoreel.schemas.masks import Mask
from demoreel.schemas.minecraft import TICKS_PER_SECOND
from demoreel.schemas.touches import Touches

logger = logging.getLogger("demoreel")


class GameWindow:
    """The keyboard and mouse of a real game. Give it to `collect_episodes` as `human`.

    `player` is recorded as who played. They have `countdown` seconds to switch to the game before
    the first episode. In DAgger, the policy gets control back after `hand_back` seconds with no
    input. Beyond `announce`, its members are for `collect_episodes` alone.
    """

    def __init__(
        self, player: str = "anonymous", *, hand_back: float = 1.0, countdown: float = 3.0
    ) -> None:
        for setting, seconds in {"hand_back": hand_back, "countdown": countdown}.items():
            if not (isinstance(seconds, int | float) and 0 <= seconds < math.inf):
                raise InputError(
                    f"At a game's window, {setting} is a finite number of seconds, not {seconds!r}."
                )
        self.name = player
        self._quiet, self._countdown = hand_back, countdown
        self._idle_steps = 0  # For which they keep control.
        self._window: HasWindow | None = None
        self._touches = Touches()

    @property
    def quiet_steps(self) -> float:
        return self._idle_steps - 1  # A touch is heard of a step late.

    def announce(self, text: str) -> None:
        """Tell the player what they are waiting for, in the log."""
        logger.warning("%s", text)

    def join(self, env: gym.Env[Any, Any], with_policy: bool) -> None:
        self._window = window_of(env)
        if self._window is None:
            raise InputError(
                "This env has no window of its own to play at. Use backend='socket' with a real "
                "game, or give a demoreel.PlayPage as the human."
            )
        ticks = env_facts(env).ticks_per_step or 1
        self._idle_steps = round(self._quiet * TICKS_PER_SECOND / ticks)
        if self._countdown:
            self.announce(f"Switch to the game. Recording starts in {self._countdown:g} seconds.")
            sleep(self._countdown)

    def show(self, observation: Any, status: Status) -> None:
        """The game shows itself."""

    def act(self, duty: Duty, action_mask: Mask | None, proposal: Any) -> Move:
        """The game takes their input during the step, and reports it in place of this move's."""
        assert self._window
        touched = self._touches.add(self._window.human_controls) and self._idle_steps > 0
        self._window.set_control_mode("human" if touched or duty == "play" else "dagger")
        return Move(Controls(), touched)

    def finish(self, verdict: Verdict) -> None:
        assert self._window
        self._window.set_control_mode("agent")
