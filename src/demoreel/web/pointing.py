"""The goal that a player is clicking: a point, or an object with points for it and against it."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.clicks import MOST_POINTS
from demoreel.schemas.errors import InputError
from demoreel.web.outlining import Mask, Outliner, outline_png
from demoreel.web.scene import ClickedGoal


class Pointing:
    """It belongs to the game's thread. `wake` is called from another, once an outline is ready."""

    def __init__(self, outliner: Outliner, wake: Callable[[], None]) -> None:
        self._outliner, self._wake = outliner, wake
        self._thread = ThreadPoolExecutor(1, "outlining")
        self.stored: dict[str, Any] | None = None  # For the coming step, as a store keeps it.
        self._goal: ClickedGoal | None = None
        self._outline: Future[Mask] | None = None

    @property
    def shown(self) -> ClickedGoal | None:
        if not (self._goal and self._outline):
            return self._goal
        if not self._outline.done():
            return replace(self._goal, note="Outlining it. You need not wait.")
        if error := self._outline.exception():
            return replace(self._goal, note=str(error))
        return replace(self._goal, mask=outline_png(self._outline.result()))

    def clear(self) -> None:
        if self._outline:
            self._outline.cancel()
        self.stored = self._goal = self._outline = None

    def at(self, x: float, y: float, name: str | None = None, mask: Mask | None = None) -> None:
        """A new goal. The env may know which object is there."""
        self.clear()
        self.stored = {"x": x, "y": y, "object": name, "mask": mask}
        self._goal = ClickedGoal(
            x, y, ((x, y, True),), name, None if mask is None else outline_png(mask)
        )

    def refine(self, x: float, y: float, is_for: bool) -> None:
        """The player has overruled the env's own mask, if it gave one."""
        if self._goal is None:
            raise InputError("First click the object itself.")
        if len(points := (*self._goal.points, (x, y, is_for))) > MOST_POINTS:
            raise InputError(f"An object takes up to {MOST_POINTS} points. Click it anew.")
        self.at(self._goal.x, self._goal.y, self._goal.object)
        self._goal = replace(self._goal, points=points)

    def explain(self, why: str) -> None:
        """Say why the goal has no outline."""
        self._goal = self._goal and replace(self._goal, note=why)

    def outline_in(self, picture: NDArray[np.uint8]) -> None:
        """The outline is only shown. The points are stored, for `track_objects`."""
        assert self._goal
        assert self.stored
        self.stored["points"] = list(map(list, self._goal.points))
        self._outline = self._thread.submit(self._outliner.outline, picture, self._goal.points)
        self._outline.add_done_callback(lambda done: done.cancelled() or self._wake())

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._outliner.close()
