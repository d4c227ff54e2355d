"""Random choices as pure functions, which give the same result in every process and release."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint64]

_ROUNDS = 8


def keys_of(*numbers: int) -> Keys:
    """Hash numbers into eight words, so that seed 1 at epoch 0 differs from seed 0 at epoch 1."""
    text = ",".join(str(int(number)) for number in numbers)
    return np.frombuffer(hashlib.blake2b(text.encode()).digest(), "<u8")


def scramble(words: NDArray[Any]) -> NDArray[np.uint64]:
    """Mix the bits of each word with SplitMix64's finaliser."""
    words = (words ^ words >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> 27) * np.uint64(0x94D049BB133111EB)
    return np.asarray(words ^ words >> 31)


def lot_of(episode_ids: Sequence[str], seed: int) -> NDArray[np.float64]:
    """Return a number from 0 up to 1 for each episode, from only its id and the seed."""
    return lots_from(np.frombuffer(bytes.fromhex("".join(episode_ids)), ">u8"), seed)


def lots_from(words: NDArray[Any], *seeds: int) -> NDArray[np.float64]:
    """Return a number from 0 up to 1 for each 64-bit word."""
    return np.asarray((scramble(words ^ keys_of(*seeds)[0]) >> 11) / 2**53)


def shuffled(positions: NDArray[Any], size: int, keys: Keys) -> NDArray[np.int64]:
    """Return the values at these positions of a permutation of `range(size)`, without building it.

    A Feistel network permutes a range whose size is a power of four. A value that falls outside
    `size` goes through the network again.
    """
    half = max(((size - 1).bit_length() + 1) // 2, 3)
    low_bits = np.uint64(2**half - 1)
    values: NDArray[Any] = positions.astype(np.uint64)
    waiting = np.arange(len(positions))
    while len(waiting):
        left, right = values[waiting] >> half, values[waiting] & low_bits
        for key in keys[:_ROUNDS]:
            left, right = right, left ^ scramble(right ^ key) & low_bits
        values[waiting] = left << half | right
        waiting = waiting[values[waiting] >= size]
    return values.astype(np.int64)
