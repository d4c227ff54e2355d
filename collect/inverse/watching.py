"""Runs an inverse model over whole episodes, in bounded memory."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.collect.inverse.footage import Viewing
from demoreel.collect.inverse.model import Guess, Guesser, InverseModel, load_inverse
from demoreel.collect.inverse.own import OwnGuesser, OwnInverse
from demoreel.collect.inverse.values import ActionValues, Rows
from demoreel.collect.naming import find_named
from demoreel.dataset.frames.resizing import Resize
from demoreel.dataset.store import Store
from demoreel.schemas.cameras import camera_of, photos_of
from demoreel.schemas.devices import device_for
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError

Model = InverseModel | OwnInverse | str | os.PathLike[str] | Callable[..., Any]

_STEPS_AT_ONCE = 256


@dataclass(frozen=True)
class Watcher:
    """A model, and how it sees one store's video."""

    guesser: Guesser
    viewing: Viewing
    device: str | None  # By name, since a worker may have another.

    @classmethod
    def of(
        cls,
        store: Store,
        model: Model,
        device: str | None,
        camera: str | None = None,
        fit: str = "crop",
    ) -> "Watcher":
        """Refuse a store whose actions or frames do not suit the model."""
        device_for(device)
        guesser, own = _guesser_for(model, store), store.spec.bare
        if own.action_leaves and (found := own.action_differences(guesser.values.spec)):
            raise InputError(
                f"The model gives other actions than {store.path} has: for the model, "
                f"{'; '.join(found)}. Train one on episodes that have this store's actions."
            )
        if camera is None and guesser.camera.name in (c.name for c in photos_of(own)):
            camera = guesser.camera.name
        column = camera_of(own, camera)
        viewing = Viewing(column.name, Resize.asked(guesser.size, fit), guesser.rate)
        viewing.require_size(column.shape)
        return cls(guesser, viewing, device)

    @property
    def values(self) -> ActionValues:
        return self.guesser.values

    def watch(self, episode: Episode) -> tuple[NDArray[np.intp], Guess]:
        """Give the frames that the model looked at, and its guess from each to the next."""
        rows, offsets, guesses = self.viewing.rows(episode), self.guesser.offsets, []
        device = device_for(self.device)
        for start in range(0, len(rows) - 1, _STEPS_AT_ONCE):
            stop, first = min(start + _STEPS_AT_ONCE, len(rows) - 1), max(start + offsets[0], 0)
            frames = self.viewing.frames(episode, rows[first : stop + offsets[-1]].tolist())
            guesses.append(self.guesser.guess(frames, range(start - first, stop - first), device))
        return rows, Guess.joined(guesses)

    def compare(self, episode: Episode) -> tuple[NDArray[np.intp], Guess, Rows]:
        """Also give what was really executed from each of those frames to the next."""
        rows, guess = self.watch(episode)
        executed, gaps = np.empty_like(guess.rows), np.diff(rows)
        for gap in np.unique(gaps).tolist():
            merged = self.values.executed_in(episode, gap)
            executed[gaps == gap] = merged[rows[:-1][gaps == gap]]
        return rows, guess, executed


def _guesser_for(model: Model, store: Store) -> Guesser:
    name, found = None, model
    if isinstance(model, str) and is_named(model):
        name, found = model, named_model(model)
    if isinstance(found, str | os.PathLike):
        return load_inverse(found)
    if isinstance(found, InverseModel):
        return found
    return OwnGuesser.of(found if isinstance(found, OwnInverse) else OwnInverse(found), store, name)


def named_model(name: str) -> Any:
    """Find the model that MODULE:NAME stands for. A class is called to make one."""
    found = find_named(name)
    return found() if isinstance(found, type) else found


def is_named(text: str) -> bool:
    """Tell MODULE:NAME from the path of a checkpoint."""
    return ":" in text and not text.endswith(".safetensors") and not Path(text).is_file()
