"""Where the server's thread leaves what the player did, and the game's thread waits for it."""

import threading
import time
from collections import deque
from collections.abc import Container
from dataclasses import dataclass

from demoreel.schemas.errors import RolloutError
from demoreel.web.input import Gathered, Input
from demoreel.web.messages import (
    Choose,
    Display,
    Drawn,
    HandBack,
    Hold,
    Message,
    Motion,
    Request,
    Run,
)

_MOST_REQUESTS = 16
_MOST_LAG = 0.5  # Seconds that the game may run ahead of the picture.
_REPEAT_AFTER = 0.25  # Seconds. Where a key is a step, a tap must not be three.
_WAKE = 0.5  # Windows sees Ctrl-C only between waits.


@dataclass(frozen=True)
class Turn:
    gathered: Gathered
    hands_back: bool
    seen_step: int
    late: bool


class Desk:
    """Whatever is said before the page has drawn the current attempt was meant for another."""

    _drawn: int | None  # The step on the player's screen.
    _touched_at: int | None  # The one that was, at their latest unused input.

    def __init__(self) -> None:
        self.attempt = 0
        self.display = Display()
        self._changed = threading.Condition()
        self._period = 0.0
        self._open = self._stepwise = self._closed = False
        self._clear()

    def begin(self, period: float, stepwise: bool) -> None:
        """A new attempt. It is paused, with nothing held. `stepwise` says that a key is a step."""
        with self._changed:
            self.attempt, self._open = self.attempt + 1, True
            self._period, self._stepwise = period, stepwise
            self._clear()

    def end(self) -> None:
        with self._changed:
            self._open = False
            self._clear()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def receive(self, message: Message) -> None:
        with self._changed:
            if isinstance(message, Display):
                self.display, self._redraw = message, True
            elif isinstance(message, Drawn):
                if self._open and message.attempt == self.attempt:
                    self._drawn = message.step
            elif self._drawn is not None:
                self._heed(message, self._drawn)
            self._changed.notify()

    def wait(self, step: int, for_touch: bool, once: Container[str]) -> Turn | Request:
        """The input for a step once that is due, or what the player asks for in the meantime."""
        with self._changed:
            while not self._requests:
                if self._closed:
                    raise RolloutError("The play page was closed while an episode was running.")
                if self._redraw:
                    self._redraw = False
                    return self.display
                timeout = self._time_to_wait(step, for_touch)
                if timeout <= 0:
                    return self._take(step, once)
                self._changed.wait(min(timeout, _WAKE))
            if isinstance(self._requests[0], Choose):
                self._rest()
            return self._requests.popleft()

    def _clear(self) -> None:
        self._input = Input()
        self._requests: deque[Request] = deque()
        self._playing = self._hands_back = self._redraw = False
        self._drawn = None
        self._touched_at = None
        self._due = self._repeats_at = self._rests_until = 0.0
        self._on_beat = False  # Not after a wait that was the player's own choice.

    def _rest(self) -> None:
        """So that a policy's next move can be read before it is made."""
        self._rests_until = time.monotonic() + self._period

    def _heed(self, message: Message, drawn: int) -> None:
        if isinstance(message, Run):
            self._playing = message.playing
            self._input.release_all()
            if self._stepwise:
                self._rest()
        elif isinstance(message, Request):
            is_timely = self._playing or not isinstance(message, Choose)
            if is_timely and len(self._requests) < _MOST_REQUESTS:
                self._requests.append(message)
        elif self._playing and isinstance(message, HandBack):
            self._hands_back = True
            self._input.release_all()  # Or a key that is still down would take over again.
        elif self._playing and isinstance(message, Hold | Motion):
            self._input.add(message)
            self._touched_at = drawn

    def _time_to_wait(self, step: int, for_touch: bool) -> float:
        if not self._playing or (for_touch and not (self._input or self._hands_back)):
            self._on_beat = False
            return _WAKE
        # A link can be dead for seconds before that is known. Nobody is playing those steps.
        if step - (self._drawn or 0) > max(_MOST_LAG / self._period, 1):
            return _WAKE
        if self._stepwise and self._hands_back:
            self._on_beat = False
            return 0
        now = time.monotonic()
        held_until = self._repeats_at if for_touch else self._rests_until
        if now < held_until and not self._input.has_presses:
            self._on_beat = False
            return held_until - now
        return self._due - now

    def _take(self, step: int, once: Container[str]) -> Turn:
        now, period = time.monotonic(), self._period
        due = self._due if self._on_beat else now
        # Keep to the beat, but never rush to make up for a late step.
        self._due, self._on_beat = max(due + period, now + period / 2), True
        if self._stepwise and self._input.has_presses:
            self._repeats_at = now + _REPEAT_AFTER
        seen = self._drawn if self._touched_at is None else self._touched_at
        late = now - due > period / 2
        turn = Turn(self._input.take(once), self._hands_back, min(seen or 0, step), late)
        self._hands_back, self._touched_at = False, None
        return turn
