"""What a sampler can tell about the dataset that it is given, even inside torch's wrappers."""

import os
import zlib
from collections.abc import Iterator, Mapping, Sized
from typing import Any

import numpy as np
from torch.utils.data import ConcatDataset, DataLoader, Subset

from demoreel.dataset.loading.windows import WindowDataset
from demoreel.dataset.store import Store
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError

_STORES = (str, os.PathLike, Store, Episode)
# Most of these have a length, so a sampler would quietly serve that many windows.
_LOOK_ALIKES = (*_STORES, Mapping, DataLoader)


def require_dataset(data: object) -> None:
    is_list = isinstance(data, list | tuple) and data and isinstance(data[0], _STORES)
    if is_list or isinstance(data, _LOOK_ALIKES) or not isinstance(data, Sized):
        raise InputError(
            f"A sampler takes the dataset that DataLoader is given, not a {type(data).__name__}. "
            "Make one with demoreel.WindowDataset(store)."
        )


def identity_of(data: Sized) -> dict[str, Any]:
    """Return a fingerprint that shows whether each index still means the same window."""
    numbers, versions = [], []
    for part in _parts(data):
        if isinstance(part, WindowDataset):
            numbers += [part._sources.fingerprint, part._starts.fingerprint]
            versions += [store.version for store in part.stores]
        elif isinstance(part, Subset):
            numbers.append(_checksum(part.indices))
    return {"windows": len(data), "fingerprint": _checksum(numbers), "versions": versions}


def _parts(data: Any) -> Iterator[Any]:
    yield data
    if isinstance(data, Subset):
        yield from _parts(data.dataset)
    elif isinstance(data, ConcatDataset):
        for part in data.datasets:
            yield from _parts(part)


def _checksum(numbers: Any) -> int:
    return zlib.crc32(np.asarray(numbers, "<i8").tobytes())
