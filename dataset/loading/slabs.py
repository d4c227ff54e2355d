"""Memory for batches, which is used again once the training process is done with it.

Touching fresh memory can cost several times as much as decoding a lossless frame into it.
"""

import itertools
import math
import multiprocessing
import os
import weakref
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

# A slab starts with two flags, and enough more to keep what follows aligned.
_AWAY = 0  # The training process has it.
_MAPPED = 1  # The training process keeps it mapped, so its number is enough to send.
_HEADER = 64
_MOST_SLABS, _MOST_SPARE = 32, 6


class _Slab:
    def __init__(self, size: int) -> None:
        storage = torch.UntypedStorage._new_shared(_HEADER + size)  # type: ignore[no-untyped-call]
        self.memory = torch.empty(0, dtype=torch.uint8).set_(storage)
        self.bytes = self.memory.numpy()
        self.size, self.owner = size, os.getpid()
        self.borrower: weakref.ref[Any] | None = None

    def is_free_for(self, size: int) -> bool:
        # In this order, since it is marked as away before the worker lets go of it.
        idle = not (self.borrower and self.borrower() is not None) and not self.bytes[_AWAY]
        return idle and size <= self.size <= 2 * size and self.owner == os.getpid()


@dataclass(frozen=True)
class Loan:
    worker: int
    number: int
    memory: torch.Tensor | None
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


_slabs: dict[int, _Slab] = {}  # In a worker.
_numbers = itertools.cycle(range(_MOST_SLABS))
_mapped: dict[int, dict[int, torch.Tensor]] = {}  # In the training process, for each worker.
_spare: deque[NDArray[np.uint8]] = deque(maxlen=_MOST_SPARE)  # Where there are no workers.


def recycled(shape: tuple[int, ...], dtype: np.dtype[Any]) -> torch.Tensor:
    """Return a tensor whose memory is kept for reuse when its last view is dropped."""
    size, memory = math.prod(shape) * dtype.itemsize, None
    with suppress(IndexError):  # Another thread has taken the last.
        for _ in range(len(_spare)):
            if len(found := _spare.popleft()) == size:
                memory = found
                break
            _spare.append(found)
    memory = np.empty(size, np.uint8) if memory is None else memory
    array = np.ndarray(shape, dtype, memory)
    weakref.finalize(array, _spare.append, memory).atexit = False
    return torch.from_numpy(array)


def borrow(shape: tuple[int, ...], dtype: np.dtype[Any]) -> torch.Tensor:
    size = math.prod(shape) * dtype.itemsize
    slab = next((slab for slab in _slabs.values() if slab.is_free_for(size)), None)
    if slab is None:
        slab = _slabs[next(_numbers)] = _Slab(size)
    array = np.ndarray(shape, dtype, slab.bytes, _HEADER)
    slab.borrower = weakref.ref(array)
    return torch.from_numpy(array)


def lend(tensor: torch.Tensor) -> Loan | None:
    """Return what to send in place of a tensor, or None if it did not come from `borrow`."""
    for number, slab in _slabs.copy().items():
        is_its = slab.memory.data_ptr() + _HEADER == tensor.data_ptr() and tensor.is_contiguous()
        if is_its and not slab.bytes[_AWAY]:
            slab.bytes[_AWAY] = True
            memory = None if slab.bytes[_MAPPED] else slab.memory
            return Loan(slab.owner, number, memory, tuple(tensor.shape), tensor.numpy().dtype)
    return None


def receive(loan: Loan) -> torch.Tensor:
    """Turn a loan into a tensor. The worker gets the slab back when its last view is dropped."""
    if loan.memory is None:
        whole = _mapped[loan.worker][loan.number].numpy()
    else:
        whole = loan.memory.numpy()
        whole[_MAPPED] = _keep_mapped(loan.worker, loan.number, loan.memory)
    array = np.ndarray(loan.shape, loan.dtype, whole, _HEADER)
    weakref.finalize(array, _give_back, whole, os.getpid()).atexit = False
    return torch.from_numpy(array)


def _keep_mapped(worker: int, number: int, memory: torch.Tensor) -> bool:
    """Keep a worker's slab mapped for as long as DataLoader holds that worker."""
    if worker not in _mapped:
        process = next((p for p in multiprocessing.active_children() if p.pid == worker), None)
        if process is None:
            return False
        _mapped[worker] = {}
        weakref.finalize(process, _mapped.pop, worker, None)
    _mapped[worker][number] = memory
    return True


def _give_back(whole: NDArray[np.uint8], holder: int) -> None:
    if holder == os.getpid():  # A forked child's copy is not the last.
        whole[_AWAY] = False
