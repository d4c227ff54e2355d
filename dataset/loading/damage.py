"""What a dataset does with a window that cannot be read."""

import numpy as np

from demoreel.dataset.loading.batches import Batch
from demoreel.dataset.loading.padding import PaddedReader
from demoreel.dataset.loading.reader import Lots, WindowReader
from demoreel.dataset.loading.scratch import SharedCounter
from demoreel.dataset.loading.sources import Indices
from demoreel.dataset.loading.starts import Starts
from demoreel.dataset.shuffling import keys_of
from demoreel.schemas.errors import DamageError

Reader = WindowReader | PaddedReader
_MOST_SUBSTITUTES = 200
_MOST_SKIPPED = 0.05  # Of the windows. Past this, training would be on other data than was meant.


class DamageSkipper:
    """Replaces a damaged window and counts it, or raises if skipping is not allowed."""

    def __init__(self, may_skip: bool) -> None:
        self._tally = SharedCounter() if may_skip else None

    def __int__(self) -> int:
        return int(self._tally or 0)

    def read(
        self, reader: Reader, starts: Starts, indices: Indices, lots: Lots, among: range
    ) -> Batch:
        """Read a batch, replacing each damaged window with a sound window from `among`."""
        try:
            return reader.read(*starts.locate(indices), lots)
        except DamageError:
            each = [None] * len(indices) if lots is None else np.split(lots, len(lots))
            pairs = zip(indices.tolist(), each, strict=True)
            sound = [self._sound_substitute(reader, starts, *pair, among) for pair in pairs]
            return reader.read(*starts.locate(np.array(sound)), lots)

    def skip_episode(self, error: Exception, share: float) -> None:
        self._tally_for(error).add()
        _require_few(error, share)

    def _sound_substitute(
        self, reader: Reader, starts: Starts, index: int, lot: Lots, among: range
    ) -> int:
        """Return `index` if its window can be read, or else the index of a window that can."""
        for attempt in range(_MOST_SUBSTITUTES):
            candidate = among[int(keys_of(index, attempt)[0]) % len(among)] if attempt else index
            episodes, steps = starts.locate(np.array([candidate]))
            try:
                reader.read(episodes, steps, lot)
            except DamageError as error:
                if not attempt:
                    failure = DamageError(
                        f"The window at step {steps[0]} cannot be loaded. {error}"
                    )
                    tally = self._tally_for(failure)
                    tally.add(index)
                    _require_few(failure, tally.distinct / len(starts))
            else:
                return candidate
        raise DamageError(f"{failure} So are {_MOST_SUBSTITUTES} other windows, taken at random.")

    def _tally_for(self, error: Exception) -> SharedCounter:
        if self._tally is None:
            raise DamageError(f"{error} To train on without it, give on_damage='skip'.") from None
        return self._tally


def _require_few(error: Exception, share: float) -> None:
    if share > _MOST_SKIPPED:
        raise DamageError(
            f"{error} More than {_MOST_SKIPPED:.0%} of the dataset has now been skipped, which is "
            "too much to train on without. `demoreel check` names the damaged episodes: repair or "
            "drop them."
        ) from None
