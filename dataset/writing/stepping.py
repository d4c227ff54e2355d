"""An episode that a writer is given step by step."""

from collections.abc import Callable
from typing import Any, Self

import msgspec

from demoreel.dataset.format.journal import Ending, Journal, Row
from demoreel.dataset.writing import given
from demoreel.dataset.writing.appending import Appender
from demoreel.dataset.writing.rows import GivenRows
from demoreel.schemas.arguments import checked_flag
from demoreel.schemas.columns import ControlSource
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError
from demoreel.schemas.spec import Spec


class OpenEpisode:
    """An episode that is being written step by step. `Writer.episode` returns it.

    Leaving its `with` block ends the episode. If an exception is raised there, the steps so far are
    kept.
    """

    def __init__(
        self,
        spec_for: Callable[[Any, Any], Spec],
        open_store: Callable[[Spec], Appender],
        record: EpisodeRecord,
        source: ControlSource | None,
    ) -> None:
        self.id = record.id
        self._spec_for, self._open_store = spec_for, open_store
        self._record, self._source = record, source
        self._running: tuple[Appender, Journal, GivenRows] | None = None
        self._has_ended = self._is_terminated = False

    def step(
        self,
        observation: Any,
        action: Any = None,
        *,
        reward: float | None = None,
        terminated: bool = False,
        timestamp: float | None = None,
        info: Any = None,
    ) -> None:
        """Add an observation, and the action that was taken after seeing it.

        Once this has returned, a kill cannot lose the step. If a step is refused, nothing changes
        and the episode can go on.

        Args:
            observation: An array, or a dict of arrays. A value that is None is stored as absent.
            action: The action. Give an action at every step of the episode, or at none.
            reward: The reward that the action earned.
            terminated: Whether the action ended the task.
            timestamp: The time of the observation in seconds, by your sensors' clock.
            info: A dict of anything else about the observation.

        Example:
            with demoreel.Writer("data/arm") as writer, writer.episode() as episode:
                episode.step({"joints": np.zeros(3)}, np.ones(2), reward=0.0, timestamp=0.0)
        """
        self._require_open()
        if self._running:
            spec, rows = self._running[0].spec, self._running[2]
            if (action is None) != self._record.lacks_actions:
                raise InputError("An episode has an action at every step, or at none.")
        else:
            actions = None if action is None else given.as_series(action)
            spec = self._spec_for(given.as_series(observation), actions)
            rows = GivenRows(spec, self._source)
        seen = _observed(spec, rows, observation, timestamp, info)
        pairs = given.controls_in("action", spec, action)
        controls = [given.checked("action", leaf, value) for leaf, value in pairs]
        ends = bool(checked_flag("terminated", terminated))
        done = rows.step(controls, _number("reward", reward), ends, False)
        if self._running:
            appender, journal, _ = self._running
            appender.append(journal, None, seen)
        else:
            appender = self._open_store(spec)
            self._record = msgspec.structs.replace(self._record, lacks_actions=action is None)
            journal = appender.begin(self._record, seen)
            self._running = appender, journal, rows
        appender.append(journal, done, None)
        self._is_terminated = ends

    def end(
        self,
        observation: Any = None,
        *,
        success: bool | None = None,
        timestamp: float | None = None,
        info: Any = None,
    ) -> None:
        """End the episode, with its final observation and its outcome if you have them.

        Args:
            observation: The observation that the last action led to.
            success: Whether the episode succeeded, or None if that is unknown.
            timestamp: The time of the final observation in seconds.
            info: A dict of anything else about the final observation.

        Example:
            with demoreel.Writer("data/arm") as writer, writer.episode() as episode:
                episode.step({"joints": np.zeros(3)}, np.ones(2))
                episode.end({"joints": np.ones(3)}, success=True)
        """
        self._require_open()
        reason = "terminated" if self._is_terminated else "truncated"
        ending = Ending(reason, checked_flag("success", success))  # type: ignore[arg-type]
        if self._running and observation is not None:
            appender, journal, rows = self._running
            appender.append(
                journal, None, _observed(appender.spec, rows, observation, timestamp, info)
            )
        self._finish(ending)

    def discard(self) -> None:
        """Throw the episode away."""
        self._require_open()
        self._has_ended = True
        if self._running:
            self._running[0].abandon(self._running[1])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not self._has_ended:
            self.end() if error is None else self._finish(Ending.by(error))

    def _finish(self, ending: Ending) -> None:
        self._has_ended = True
        if self._running:
            self._running[0].finish(self._running[1], ending)

    def _require_open(self) -> None:
        if self._has_ended:
            raise InputError("This episode has ended. Begin another with writer.episode().")


def _observed(spec: Spec, rows: GivenRows, observation: Any, timestamp: Any, info: Any) -> Row:
    parts = given.parts_of("observation", spec.observation_space, observation)
    values = [
        given.checked("observation", *pair) for pair in zip(spec.given_leaves, parts, strict=True)
    ]
    return rows.observation(values, _number("timestamp", timestamp), info)


def _number(name: str, value: Any) -> float | None:
    return None if value is None else float(given.numbers_for(name, [value], [1])[0])
