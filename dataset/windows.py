"""A PyTorch Dataset of windows of consecutive steps."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache
from torch.utils.data import Dataset

from demoreel.dataset.root import StorePath
from demoreel.dataset.store import Store, as_store
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError


class WindowDataset(Dataset[dict[str, Any]]):
    """One window of `window` steps for each step of a store, starting there.

    A sample holds each of `keys` as stored, with shape [window, ...], and three more: `mask`,
    which is false where the window has run past its episode and is padded with zeros;
    `episode_index`; and `step`. Text comes as a list of strings. By default the keys are the
    observations and `label_controls`, `label_actions` and `label_mask`.

    The dataset keeps to the version that it opened, whatever is committed later.
    """

    def __init__(
        self, store: Store | StorePath, window: int = 1, keys: Sequence[str] | None = None
    ) -> None:
        if isinstance(window, bool) or not isinstance(window, int | np.integer) or window < 1:
            raise InputError(f"window is a number of steps, 1 or more, not {window!r}.")
        self.store = as_store(store)
        self.window = int(window)
        spec = self.store.spec
        if keys is None:
            keys = [key for key in spec.columns if key.split("_")[0] in ("obs", "label")]
        self.keys = (keys,) if isinstance(keys, str) else tuple(keys)
        for key in self.keys:
            if spec.column(key).type == "json":
                raise InputError(
                    f"{key!r} holds objects of any shape, which cannot be batched. "
                    f"Read it with store[i][{key!r}]."
                )
        if not len(self.store):
            raise InputError(f"{self.store.path} has no episodes yet. Collect some first.")
        self._starts = np.concatenate([[0], self.store.lengths.cumsum()])
        self._episodes: LRUCache[int, Episode] = LRUCache(4096)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, index: int) -> dict[str, Any]:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"There is no window {index}: the dataset has {len(self)}.")
        index = operator.index(index) % len(self)
        episode_index = int(self._starts.searchsorted(index, "right")) - 1
        step = index - int(self._starts[episode_index])
        episode = self._episode(episode_index)
        stop = min(step + self.window, len(episode))
        return {
            **{key: self._padded(episode.array(key, step, stop)) for key in self.keys},
            "mask": torch.arange(self.window) < stop - step,
            "episode_index": torch.tensor(episode_index),
            "step": torch.tensor(step),
        }

    def _episode(self, index: int) -> Episode:
        episode = self._episodes.get(index)
        if episode is None:
            episode = self._episodes[index] = self.store[index]
        return episode

    def _padded(self, rows: np.ndarray[Any, Any]) -> torch.Tensor | list[str]:
        missing = self.window - len(rows)
        if rows.dtype == object:
            return [text or "" for text in rows] + [""] * missing
        if missing:
            rows = np.concatenate([rows, np.zeros((missing, *rows.shape[1:]), rows.dtype)])
        return torch.from_numpy(rows)
