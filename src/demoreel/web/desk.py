"""Where the server's thread leaves what the player did, and the game's thread waits for it."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass

from demoreel.collect.human import StoppedError
from demoreel.web.input import Fits, Gathered, Input
from demoreel.web.messages import (
    Choose,
    Display,
    Drawn,
    End,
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
    is_overdue: bool  # The player has given no input in the time that they had.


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

    def redraw(self) -> None:
        """Have the game's thread tell the page again what it should show."""
        with self._changed:
            self._redraw = True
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

    def wait(
        self, step: int, for_touch: bool, fits: Fits, patience: float = math.inf
    ) -> Turn | Request:
        """The input for a step once that is due, or what the player asks for in the meantime.

        `for_touch` waits until there is some input, or none for `patience` seconds of play.
        """
        with self._changed:
            self._quiet_since = time.monotonic()
            while not self._requests or self._owes_presses():
                if self._closed:
                    raise StoppedError("The play page was closed while an episode was running.")
                if self._redraw:
                    self._redraw = False
                    return self.display
                is_quiet = time.monotonic() >= self._quiet_since + patience
                timeout = self._time_to_wait(step, for_touch and not is_quiet)
                if timeout <= 0:
                    return self._take(step, fits, is_quiet)
                left = math.inf if is_quiet else self._quiet_since + patience - time.monotonic()
                self._changed.wait(min(timeout, left, _WAKE))
            if isinstance(self._requests[0], Choose):
                self._rest()
            return self._requests.popleft()

    def request(self, deadline: float) -> Request | None:
        """What the player asks for while no step is due. None at the deadline, or once closed."""
        with self._changed:
            while not self._requests:
                if self._closed or time.monotonic() >= deadline:
                    return None
                self._changed.wait(min(deadline - time.monotonic(), _WAKE))
            return self._requests.popleft()

    def put_back(self, request: Request) -> None:
        with self._changed:
            self._requests.appendleft(request)

    def pause(self) -> None:
        """Forget all that was pressed and asked for, and wait for the player to go on."""
        with self._changed:
            self._input, self._playing, self._hands_back = Input(), False, False
            self._requests.clear()

    def _clear(self) -> None:
        self._input = Input()
        self._requests: deque[Request] = deque()
        self._playing = self._hands_back = self._redraw = False
        self._drawn = None
        self._touched_at = None
        self._due = self._repeats_at = self._rests_until = self._quiet_since = 0.0
        self._on_beat = False  # Not after a wait that was the player's own choice.

    def _rest(self) -> None:
        """So that a policy's next move can be read before it is made."""
        self._rests_until = time.monotonic() + self._period

    def _owes_presses(self) -> bool:
        """Keys act in the order of their pressing, so those before an ending are still played."""
        return self._input.has_presses and (self._playing or self._stepwise)

    def _heed(self, message: Message, drawn: int) -> None:
        is_live = self._playing and not any(isinstance(r, End) for r in self._requests)
        if isinstance(message, Run):
            self._playing, self._quiet_since = message.playing, time.monotonic()
            self._input.release_all()
            if self._stepwise:
                self._rest()
        elif isinstance(message, Request):
            is_timely = is_live or not isinstance(message, Choose)
            if is_timely and len(self._requests) < _MOST_REQUESTS:
                self._requests.append(message)
            if isinstance(message, End):
                self._input.release_all()
        elif is_live and isinstance(message, HandBack):
            self._hands_back = True
            self._input.release_all()  # Or a key that is still down would take over again.
        elif is_live and isinstance(message, Hold | Motion):
            self._input.add(message)
            self._touched_at = drawn

    def _time_to_wait(self, step: int, for_touch: bool) -> float:
        # Where a key is a step, it waits for no beat: its label is for the picture that was seen.
        if self._stepwise and (self._input.has_presses or (self._playing and self._hands_back)):
            self._on_beat = False
            return 0
        if not self._playing or (for_touch and not (self._input or self._hands_back)):
            self._on_beat = False
            return _WAKE
        # A link can be dead for seconds before that is known. Nobody is playing those steps.
        if step - (self._drawn or 0) > max(_MOST_LAG / self._period, 1):
            return _WAKE
        now = time.monotonic()
        held_until = self._repeats_at if for_touch else self._rests_until
        if now < held_until and not self._input.has_presses:
            self._on_beat = False
            return held_until - now
        return self._due - now

    def _take(self, step: int, fits: Fits, is_quiet: bool) -> Turn:
        now, period = time.monotonic(), self._period
        due = self._due if self._on_beat else now
        # Keep to the beat, but never rush to make up for a late step.
        self._due, self._on_beat = max(due + period, now + period / 2), True
        if self._stepwise and self._input.has_presses:
            self._repeats_at = now + _REPEAT_AFTER
        seen = self._drawn if self._touched_at is None else self._touched_at
        gathered, late = self._input.take(fits), now - due > period / 2
        hands_back = self._hands_back and not self._input.has_presses
        if not self._input.has_presses:
            self._hands_back, self._touched_at = False, None
        return Turn(gathered, hands_back, min(seen or 0, step), late, is_quiet and not gathered)
