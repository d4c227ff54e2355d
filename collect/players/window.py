"""A person who plays at a game's own window."""

import logging
import math
from collections import deque
from time import monotonic, sleep
from typing import Any

import gymnasium as gym

from demoreel.collect.human import Duty, Move, Status, Verdict
from demoreel.schemas.capabilities import (
    EpisodeKey,
    HasEpisodeKeys,
    HasWindow,
    env_facts,
    spec_of,
    window_of,
)
from demoreel.schemas.errors import InputError
from demoreel.schemas.masks import Mask
from demoreel.schemas.rates import TICKS_PER_SECOND
from demoreel.schemas.touches import Touches

SECONDS_TO_RECONSIDER = 5.0

_VERDICTS: dict[EpisodeKey | None, Verdict] = {
    "success": Verdict(True, True),
    "failure": Verdict(True, False),
    "unmarked": Verdict(True),
    "discard": Verdict(keep=False),
}
_KEYS = "Y success, N failure, M no outcome, Backspace discard"

logger = logging.getLogger("demoreel")


class GameWindow:
    """Records a person who plays at a real game's own window, with its keyboard and mouse.

    Give it to `collect_episodes` or `run_dagger` as `human`.

    Args:
        player: The person's name, which is recorded with each episode.
        hand_back: In DAgger, the seconds without input after which the policy takes over again.
        countdown: The seconds that the person has to switch to the game before the first episode.

    Example:
        # Needs a person at a game with the bridge mod.
        env = gym.make("demoreel/Survival-v0", backend="socket")
        window = demoreel.GameWindow("ada", countdown=5)
        demoreel.collect_episodes(env, "data/real", mode="human", human=window)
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
        self.rounds: int | None = None
        self._quiet, self._countdown = hand_back, countdown
        self._idle_steps = 0  # The idle steps for which the person keeps control.
        self._window: HasWindow | None = None
        self._status = Status(None, None, 0, 1)
        self._pressed: deque[EpisodeKey] = deque()
        self._announced = ""

    @property
    def quiet_steps(self) -> float:
        return self._idle_steps - 1  # The game reports a touch one step late.

    def announce(self, text: str, *, progress: float | None = None, last: bool = False) -> None:
        """Tell the player what they are waiting for, as a message in the log.

        Args:
            text: The message.
            progress: The share of the work that is done, from 0 to 1. It is not shown, but a
                message that has it is logged only once.
            last: Whether no more episodes follow. Only a `PlayPage` uses this, and it is here so
                that a program can use either class.

        Example:
            demoreel.GameWindow().announce("Training the next policy")
        """
        if text != self._announced or progress is None:
            logger.warning("%s", text)
        self._announced = text

    def join(self, env: gym.Env[Any, Any], with_policy: bool) -> None:
        self._window = window_of(env)
        if self._window is None:
            raise InputError(
                "This env has no window of its own to play at. Use backend='socket' with a real "
                "game, or give a demoreel.PlayPage as the human."
            )
        kind = spec_of(env).controls_type
        if kind is None:
            raise InputError(
                "A game's window cannot be played through a wrapper that changes actions."
            )
        self._touches, self._at_rest = Touches(kind.scheme), kind.from_array(kind.scheme.rest)
        ticks = env_facts(env).ticks_per_step or 1
        self._idle_steps = round(self._quiet * TICKS_PER_SECOND / ticks)
        if self._countdown:
            self.announce(f"Switch to the game. Recording starts in {self._countdown:g} seconds.")
            sleep(self._countdown)

    def show(self, observation: Any, status: Status) -> None:
        """Note the status. The game draws its own picture."""
        self._status = status
        if not status.step:
            self._pressed.clear()

    def act(self, duty: Duty, action_mask: Mask | None, proposal: Any) -> Move | Verdict:
        """Return an idle move. The game takes the person's input in the step, and reports that."""
        assert self._window
        status = self._status
        step = f"{status.step} of {status.limit}" if status.limit else status.step
        self._listen(f"Episode {status.episode + 1} of {status.episodes}, step {step}. {_KEYS}")
        while self._pressed:
            if (verdict := _VERDICTS.get(self._pressed.popleft())) and status.step:
                return verdict
        played = self._window.human_controls or self._at_rest
        touched = bool(self._touches.add(played.to_array()[None])[0]) and self._idle_steps > 0
        self._window.set_control_mode("human" if touched or duty == "play" else "dagger")
        return Move(self._at_rest, touched)

    def reconsider(self, verdict: Verdict, envs_verdict: Verdict | None) -> Verdict | None:
        """Let the person change an ending for a few seconds. A full screen may hide the notice."""
        notice = f"{verdict.words}. Enter goes on, U takes it back"
        notice += f". {_KEYS}" if verdict.keep else ""
        deadline = monotonic() + SECONDS_TO_RECONSIDER
        while self._listen(notice) and monotonic() < deadline:
            key = self._pressed.popleft() if self._pressed else None
            if key == "go_on":
                break
            if key == "take_back":
                return None
            if verdict.keep and (answer := _VERDICTS.get(key, verdict)) != verdict:
                return answer
            sleep(0.05)
        self._listen(verdict.words)
        return verdict

    def finish(self, verdict: Verdict) -> None:
        assert self._window
        self._window.set_control_mode("agent")

    def _listen(self, notice: str) -> bool:
        """Show the notice, and collect the pressed keys. Return False if the game has no keys."""
        window = self._window
        keys = window.episode_keys(notice) if isinstance(window, HasEpisodeKeys) else None
        self._pressed += keys or ()
        return keys is not None
