"""Passes whole batches through the stock DataLoader.

DataLoader fetches a list of samples and then stacks them. We give it a list that holds an already
stacked batch, and teach `default_collate` to return that batch. Any other `collate_fn` sees
samples.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.reduction import ForkingPickler
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import DataLoader, get_worker_info
from torch.utils.data._utils.collate import collate, default_collate_fn_map

from demoreel.dataset.loading import slabs

_WORTH_SHARING = 2**17  # bytes; a smaller tensor leaves a worker more quickly through the pipe


class BatchIndices(list[int]):
    """A batch's indices, with what its sampler knows about them."""

    seed: int | None = None  # With another sampler, or under a wrapper, there is none.
    epoch = 0
    fillers: list[bool] | None = None  # Which are only there to fill the batch, and are masked.
    first: list[bool] | None = None  # Which begin a run of consecutive windows.
    upcoming: tuple[tuple[int, ...], ...] = ()  # The next batches, if fetching them early helps.

    @classmethod
    def of(cls, indices: Sequence[int]) -> "BatchIndices":
        return indices if isinstance(indices, BatchIndices) else cls(indices)

    def filling(self, repeats: NDArray[np.bool_]) -> "BatchIndices":
        """Mark repeated windows as fillers to be masked, unless that would mask the whole batch."""
        self.fillers = repeats.tolist() if repeats.any() and not repeats.all() else None
        return self

    def apart(self) -> Iterator["BatchIndices"]:
        """Split into batches of one index each."""
        for at, index in enumerate(self):
            pick = BatchIndices([index])
            pick.seed, pick.epoch = self.seed, self.epoch
            pick.first = self.first and [self.first[at]]
            pick.fillers = self.fillers and [self.fillers[at]]
            yield pick


class Batch(dict[str, Any]):
    """A batch by key. Each value is a tensor, or a list for text."""

    def allocate(self, key: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """Add a tensor to fill. In a worker it is in shared memory, so that it is never copied."""
        if math.prod(shape) * dtype.itemsize < _WORTH_SHARING:
            self[key] = torch.from_numpy(np.empty(shape, dtype))
        else:
            self[key] = (slabs.borrow if get_worker_info() else slabs.recycled)(shape, dtype)
        array: NDArray[Any] = self[key].numpy()
        return array

    def put(self, key: str, values: NDArray[Any]) -> None:
        self[key] = torch.from_numpy(values)

    def sample(self, index: int) -> "WindowSample":
        return WindowSample({key: values[index] for key, values in self.items()})


class _WorkerBatch(dict[str, Any]):
    """A batch on its way out of a worker."""


def _pack(batch: _WorkerBatch) -> tuple[Any, ...]:
    # torch would share each tensor, through a connection to the worker for each.
    lent, small = {}, {}
    for key, value in batch.items():
        if (array := _as_array(value)) is None:
            continue
        if array.nbytes < _WORTH_SHARING:
            small[key] = array
        elif loan := slabs.lend(value):
            lent[key] = loan
    return _unpack, ({**batch, **small, **lent}, list(small), list(lent))


def _as_array(value: object) -> NDArray[Any] | None:
    """Return a tensor as an array, or None if NumPy cannot hold it, as for a sparse tensor."""
    with suppress(TypeError, RuntimeError):
        return value.numpy() if type(value) is torch.Tensor else None
    return None


def _unpack(batch: dict[str, Any], small: list[str], lent: list[str]) -> dict[str, Any]:
    batch |= {key: torch.from_numpy(batch[key]) for key in small}
    return batch | {key: slabs.receive(batch[key]) for key in lent}


class WindowSample(dict[str, Any]):
    """One window."""


class Samples(list[Any]):
    """A list of samples that is filled on first use. `default_collate` never needs to fill it."""

    def __init__(self, batch: Batch) -> None:
        super().__init__([None] * len(batch["step"]))
        self.batch: Batch | None = batch  # Until it is taken apart.
        self._first: WindowSample | None = None

    def __getitem__(self, index: Any) -> Any:
        # default_collate looks at the first, once, for its type.
        if self.batch is not None and self._first is None and type(index) is int and index == 0:
            self._first = self.batch.sample(0)
            return self._first
        self._fill()
        return super().__getitem__(index)

    def __radd__(self, other: object) -> Any:
        self._fill()
        return NotImplemented  # The list on the left goes on, and reads this one's memory.

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return list, (list(self),)

    def _fill(self) -> None:
        if (batch := self.batch) is not None:
            self.batch = None
            self[:] = [self._first or batch.sample(0), *map(batch.sample, range(1, len(self)))]


def _filling(method: Callable[..., Any]) -> Callable[..., Any]:
    def filled(*arguments: Any, **options: Any) -> Any:
        for argument in arguments:
            if isinstance(argument, Samples):
                argument._fill()
        return method(*arguments, **options)

    return filled


# Every other method of a list fills it first.
_NEED_NO_SAMPLES = {"__class_getitem__", "__getattribute__", "__len__", "__new__", "__sizeof__"}
for _name in vars(list).keys() - vars(Samples).keys() - _NEED_NO_SAMPLES:
    if callable(_method := getattr(list, _name)):
        setattr(Samples, _name, _filling(_method))


def _collate(samples: Sequence[WindowSample], *, collate_fn_map: Any = None) -> Any:
    # Once the samples have been handed out, they may have changed.
    if not isinstance(samples, Samples) or samples.batch is None:
        return collate([dict(sample) for sample in samples], collate_fn_map=collate_fn_map)
    stacked = {
        key: values
        if isinstance(values, torch.Tensor)
        else collate(values, collate_fn_map=collate_fn_map)
        for key, values in samples.batch.items()
    }
    return _WorkerBatch(stacked) if get_worker_info() else stacked


def wrap_index_sampler(wrap: Callable[[DataLoader[Any], Any], Any]) -> None:
    """Have each DataLoader draw from `wrap(loader, sampler)`. torch has no public way to."""
    stock: Any = vars(DataLoader)["_index_sampler"]
    wrapped = property(lambda loader: wrap(loader, stock.fget(loader)))
    DataLoader._index_sampler = wrapped  # type: ignore[assignment, method-assign]


default_collate_fn_map[WindowSample] = _collate
ForkingPickler.register(_WorkerBatch, _pack)
