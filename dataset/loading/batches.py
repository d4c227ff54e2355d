"""Whole batches through the stock DataLoader.

It fetches a list of samples and then stacks them. Ours is a list that was filled already stacked,
and `default_collate` is taught to hand over its tensors. Any other `collate_fn` sees the samples.
"""

import math
from collections.abc import Sequence
from multiprocessing.reduction import ForkingPickler
from typing import Any, overload

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import get_worker_info
from torch.utils.data._utils.collate import collate, default_collate_fn_map

from demoreel.dataset.loading import slabs

_WORTH_SHARING = 2**17  # bytes; a smaller tensor leaves a worker more quickly through the pipe


class Picks(list[int]):
    """A batch's indices, with what its sampler knows about them."""

    seed = epoch = 0
    first: list[bool] | None = None  # Which begin a run of consecutive windows.


class Batch(dict[str, Any]):
    """Tensors, and lists for text."""

    def allocate(self, key: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """A tensor to fill. In a worker it is in shared memory, so that it is never copied."""
        shared = get_worker_info() and math.prod(shape) * dtype.itemsize >= _WORTH_SHARING
        self[key] = (
            slabs.borrow(shape, dtype) if shared else torch.from_numpy(np.empty(shape, dtype))
        )
        array: NDArray[Any] = self[key].numpy()
        return array

    def put(self, key: str, values: NDArray[Any]) -> None:
        self[key] = torch.from_numpy(values)

    def sample(self, index: int) -> "Sample":
        return Sample({key: values[index] for key, values in self.items()})


class _Leaving(dict[str, Any]):
    """A batch on its way out of a worker."""


def _pack(batch: _Leaving) -> tuple[Any, ...]:
    # torch would share each tensor, through a connection to the worker for each.
    lent, small = {}, {}
    for key, value in batch.items():
        if (
            type(value) is torch.Tensor
            and value.dtype != torch.bfloat16
            and not value.requires_grad
        ):
            if value.nbytes < _WORTH_SHARING:
                small[key] = value.numpy()
            elif loan := slabs.lend(value):
                lent[key] = loan
    return _unpack, ({**batch, **small, **lent}, list(small), list(lent))


def _unpack(batch: dict[str, Any], small: list[str], lent: list[str]) -> dict[str, Any]:
    batch |= {key: torch.from_numpy(batch[key]) for key in small}
    return batch | {key: slabs.receive(batch[key]) for key in lent}


class Sample(dict[str, Any]):
    """One window."""


class Samples(Sequence[Sample]):
    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.looks = 0
        self._given: dict[int, Sample] = {}  # So that changes to them last.

    def __len__(self) -> int:
        return len(self.batch["step"])

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> list[Sample]: ...
    def __getitem__(self, index: int | slice) -> Sample | list[Sample]:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        index, self.looks = range(len(self))[index], self.looks + 1
        if index not in self._given:
            self._given[index] = self.batch.sample(index)
        return self._given[index]


def _collate(samples: Sequence[Sample], *, collate_fn_map: Any = None) -> Any:
    # default_collate has looked at one, for its type. After any other look they may have changed.
    if not (isinstance(samples, Samples) and samples.looks == 1):
        return collate([dict(sample) for sample in samples], collate_fn_map=collate_fn_map)
    stacked = {
        key: values
        if isinstance(values, torch.Tensor)
        else collate(values, collate_fn_map=collate_fn_map)
        for key, values in samples.batch.items()
    }
    return _Leaving(stacked) if get_worker_info() else stacked


default_collate_fn_map[Sample] = _collate
ForkingPickler.register(_Leaving, _pack)
