"""Outlines a clicked object for a page. The model runs in its own process, so play never waits."""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.clicks import Spots
from demoreel.schemas.errors import DemoreelError, InputError
from demoreel.web.viewfinder import png

Mask = NDArray[np.bool_]

_OUTLINE_COLOUR = np.array([250, 204, 21, 140], np.uint8)
_NEEDS_EXTRA = "To see its outline, install SAM 2 with: pip install 'demoreel[models]'"


def outline_png(mask: Mask) -> bytes:
    """Make a translucent PNG of a mask, to lay over a picture."""
    return png(mask[..., None] * _OUTLINE_COLOUR)


class Outliner:
    """Runs SAM 2 in a process that starts at the first click, and may download the model."""

    def __init__(self, model: str | os.PathLike[str]) -> None:
        self._model = os.fspath(model)
        self._process: subprocess.Popen[bytes] | None = None
        self._turn, self._is_closed = threading.Lock(), False

    def outline(self, picture: NDArray[np.uint8], points: Spots) -> Mask:
        """Return the mask of the object at the points. This takes a second or more."""
        if not find_spec("transformers"):
            raise InputError(_NEEDS_EXTRA)
        with self._turn:
            try:
                process = self._started()
                assert process.stdin
                assert process.stdout
                pickle.dump((picture, points), process.stdin)
                process.stdin.flush()
                answer: Mask | str = pickle.load(process.stdout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                self._stop()
                answer = "The model that outlines objects has stopped. Click again to restart it."
        if isinstance(answer, str):
            raise InputError(answer)
        return answer

    def close(self) -> None:
        self._is_closed = True
        self._stop()

    def _started(self) -> "subprocess.Popen[bytes]":
        if self._is_closed:
            raise EOFError
        self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, self._model],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C goes to the page, which then ends this process.
        )
        return self._process

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


def _serve(model: str) -> None:
    """Answer each request on standard input, until the input ends."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Keep libraries' output out of the answers.
    if hasattr(os, "nice"):
        os.nice(10)  # The game comes first.
    from demoreel.dataset.annotation.masks import SIDE, tracker_of

    tracker = None
    with suppress(EOFError, BrokenPipeError):
        while True:
            picture, points = pickle.load(sys.stdin.buffer)
            try:
                tracker = tracker or tracker_of(model, SIDE, None)
                pickle.dump(next(tracker.masks([picture], points)), answers)
            except DemoreelError as error:
                pickle.dump(str(error), answers)
            answers.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
