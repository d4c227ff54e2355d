"""Turns an env's observations into batches like those that a model was trained on."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import default_collate

from demoreel.dataset.frames.grids import is_grid
from demoreel.dataset.frames.resizing import resize_frames
from demoreel.dataset.loading.batches import Batch, Samples
from demoreel.dataset.loading.normalizer import Normalizer
from demoreel.dataset.loading.padding import PARTS_MASK
from demoreel.dataset.loading.texts import INSTRUCTION, TASK, Tokenize, Vocabulary
from demoreel.schemas.errors import InputError
from demoreel.schemas.leaves import as_numbers

Observed = dict[str, Any]  # One observation by its keys, not scaled.
_GOAL = "goal_"


class ModelInputs:
    def __init__(self, normalizer: Normalizer, tokenize: Tokenize | None) -> None:
        if normalizer.is_tokenized != (tokenize is not None):
            had = "tokenized its text" if normalizer.is_tokenized else "did not tokenize"
            raise InputError(f"The dataset {had}. Give the policy the same tokenize as it had.")
        self._normalizer, self._tokenize = normalizer, tokenize and lru_cache(1024)(tokenize)
        self._leaves = {leaf.column("obs"): leaf for leaf in normalizer.spec.given_leaves}
        windows = normalizer.windows
        self._windows = {key: np.array(windows[key]) for key in windows if key in self._leaves}
        for key in (key for key, offsets in self._windows.items() if offsets.max() > 0):
            raise InputError(
                f"The model takes {key} from later steps, which a policy cannot see. Give the "
                f"dataset a window for each key, as in keys={{{key!r}: range(-1, 1), ...}}."
            )
        states = {scaling.relative_to for scaling in normalizer.scalings.values()} - {None}
        self._kept = [key for key in self._leaves if key in self._windows or key in states]
        self.goals = [key for key in self._leaves if _GOAL + key in windows]
        self.goal_frames = max((len(windows[_GOAL + key]) for key in self.goals), default=0)
        self.texts = [key for key in (TASK, INSTRUCTION.name) if key in windows]
        self.history = 1 - min(
            (int(offsets.min()) for offsets in self._windows.values()), default=0
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_tokenize": getattr(self._tokenize, "__wrapped__", self._tokenize)}

    def observed(self, observation: Any, keys: Sequence[str] | None = None) -> Observed:
        """Copy an observation, as an env may reuse its arrays. A bare array is the only key."""
        keys = self._kept if keys is None else keys
        is_bare = len(keys) == 1 and not isinstance(observation, Mapping | tuple)
        try:
            parts = {
                k: observation if is_bare else self._leaves[k].picked(observation) for k in keys
            }
        except InputError:
            raise InputError(
                f"The model takes {', '.join(keys)}, and the observation lacks some. Name its "
                "parts as the store does, with gymnasium.wrappers.TransformObservation."
            ) from None
        return {key: self._as_served(key, part) for key, part in parts.items()}

    def batch(
        self, histories: Sequence[Sequence[Observed]], task: str | None, goal: Sequence[Observed]
    ) -> dict[str, Any]:
        """Make a batch. Each history ends at the present, and `goal` has each goal frame."""
        batch, count, normalizer = Batch(), len(histories), self._normalizer
        for key, offsets in self._windows.items():
            wanted = np.array([len(history) - 1 for history in histories])[:, None] + offsets
            pairs = zip(histories, wanted.clip(0).tolist(), strict=True)
            self._put(batch, key, key, [[own[at][key] for at in ats] for own, ats in pairs], wanted)
        for key in self.goals:
            clip = [frame[key] for frame in goal]
            self._put(batch, _GOAL + key, key, [clip] * count, np.zeros((count, len(clip))))
        for key in self.texts:
            width = len(normalizer.windows[key])
            self._put_texts(batch, key, np.full((count, width) if width else count, task, object))
        self._pad(batch, count)
        batch.put("step", np.zeros(count, np.int64))  # Collating counts the samples by it.
        return {key: part for key, part in default_collate(Samples(batch)).items() if key != "step"}

    def _put(self, batch: Batch, name: str, key: str, rows: list[Any], places: Any) -> None:
        """Add a key and its mask. A negative entry of `places` lies before the episode."""
        is_text = isinstance(rows[0][0], str)
        values = np.array(rows, object if is_text else None)
        if key in self._normalizer.scalings:
            values = self._normalizer.apply(key, values).astype(np.float32)
        if self._normalizer.pad == "zeros":
            values[places < 0] = "" if is_text else 0
        (self._put_texts if is_text else Batch.put)(batch, name, values)
        batch.put(f"mask_{name}", places >= 0)
        if PARTS_MASK + name in self._normalizer.shapes:
            batch.put(PARTS_MASK + name, (places >= 0)[..., None].repeat(values.shape[-1], -1))

    def _put_texts(self, batch: Batch, key: str, texts: NDArray[Any]) -> None:
        vocabulary = Vocabulary(texts.flat, self._tokenize)
        vocabulary.put(batch, key, vocabulary.numbers_of(texts.flat).reshape(texts.shape))

    def _pad(self, batch: Batch, count: int) -> None:
        """Widen tokens and vectors as the dataset did, and add the cameras that this env lacks."""
        for key, shape in self._normalizer.shapes.items():
            if key in batch:
                values = batch[key].numpy()
                lacking = np.subtract((count, *shape), values.shape).clip(0)
                if lacking.any():
                    batch.put(key, np.pad(values, [(0, more) for more in lacking]))
            elif dtype := self._normalizer.lacking.get(key):
                batch.put(key, np.zeros((count, *shape), dtype))

    def _as_served(self, key: str, value: Any) -> Any:
        column = self._normalizer.spec.columns[key]
        if not column.is_numeric:
            return str(value)
        shapes = self._normalizer.shapes
        served = (shapes.get(key) or shapes.get(_GOAL + key) or (1, *column.shape))[1:]
        if (array := as_numbers(value)) is not None:
            array = array.astype(column.dtype)
            if is_grid(column) and array.ndim == len(served) and array.shape != served:
                return resize_frames(array[None], served, column.holds == "photo")[0]
            if array.shape == column.shape or (is_grid(column) and array.shape == served):
                return array
        raise InputError(
            f"The model takes {key} with the shape {column.shape}, but the env gives "
            f"{np.shape(value)}. Make the env as it was for collecting."
        )
