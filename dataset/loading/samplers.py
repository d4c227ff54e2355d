"""The order of an epoch: a pure function of the seed, the epoch and a position."""

import math
from collections.abc import Iterator, Mapping, Sized
from typing import Any

import numpy as np
import torch.distributed
from torch.utils.data import Sampler

from demoreel.dataset.loading.ahead import foretold
from demoreel.dataset.loading.batches import Picks
from demoreel.dataset.loading.sampled import identity_of, require_dataset, warn_if_the_epoch_is_lost
from demoreel.dataset.loading.windows import WindowDataset
from demoreel.dataset.shuffling import keys_of, shuffled
from demoreel.schemas.arguments import is_integer
from demoreel.schemas.errors import InputError

_BLOCK = 8192  # Positions that are shuffled at once, to spread NumPy's cost for each call.


class _Resumable(Sampler[list[int]]):
    """An epoch is a line of positions. Each batch of all the ranks together takes the next few."""

    def __init__(
        self, data: Sized, batch_size: int, seed: int, rank: int | None, world_size: int | None
    ) -> None:
        require_dataset(data)
        warn_if_the_epoch_is_lost(data)
        in_group = torch.distributed.is_available() and torch.distributed.is_initialized()
        if rank is None:
            rank = torch.distributed.get_rank() if in_group else 0
        if world_size is None:
            world_size = torch.distributed.get_world_size() if in_group else 1
        for name, value in {"batch_size": batch_size, "world_size": world_size}.items():
            if not (is_integer(value) and value >= 1):
                raise InputError(f"{name} must be a whole number, 1 or more, not {value!r}.")
        if not (is_integer(rank) and 0 <= rank < world_size):
            raise InputError(f"rank must be from 0 to {world_size - 1}, not {rank!r}.")
        if not is_integer(seed):
            raise InputError(f"seed must be a whole number, the same in every rank, not {seed!r}.")
        self.batch_size, self.rank, self.world_size = int(batch_size), int(rank), int(world_size)
        self.seed = int(seed)
        self._data = data
        self._together = self.batch_size * self.world_size
        self._next = (0, 0)  # The epoch and position that the next pass starts at.
        self._current: tuple[int, int] | None = None  # Those of the last pass to start.

    def __len__(self) -> int:
        """A whole epoch's batches. Workers read ahead, so where a pass ends cannot be told here."""
        return self._batches_from(0)

    def __iter__(self) -> Iterator[list[int]]:
        # A generator, since DataLoader makes an iterator that it never uses.
        epoch, position = self._current = self._next
        self._next = (epoch + 1, 0)
        batches = self._batches(epoch, position)
        is_remote = isinstance(self._data, WindowDataset) and self._data._sources.is_remote
        for picks in foretold(batches) if is_remote else batches:
            picks.seed, picks.epoch = self.seed, epoch
            yield picks

    @property
    def epoch(self) -> int:
        """The one that the next pass serves."""
        return self._next[0]

    @property
    def batches_left(self) -> int:
        """How many the next pass serves. After `resume`, that may be fewer than `len`."""
        return self._batches_from(self._next[1])

    def set_epoch(self, epoch: int) -> None:
        """Choose the next pass's epoch. Without this, each pass is the epoch after the last."""
        if not is_integer(epoch):
            raise InputError(f"epoch must be a whole number, not {epoch!r}.")
        if epoch != self.epoch:
            self._next = (int(epoch), 0)
        self._current = None

    def state_after(self, batches: int) -> dict[str, Any]:
        """What `resume` needs, once training has taken so many batches of this pass.

        The count must come from the training loop, since DataLoader's workers read ahead of it.
        """
        epoch, position = self._current or self._next
        if not (is_integer(batches) and 0 <= batches <= (left := self._batches_from(position))):
            raise InputError(
                f"This pass has {self._batches_from(position):,} batches, so {batches!r} cannot "
                "have been taken. Count from the start of the pass, not of the training."
            )
        where = (epoch + 1, 0) if batches == left else (epoch, position + batches * self._together)
        state = {"epoch": where[0], "position": int(where[1]), "seed": self.seed}
        return state | self._settings() | identity_of(self._data)

    def resume(self, state: Mapping[str, Any]) -> None:
        """Make the next pass go on from a `state_after`, with that state's seed."""
        if not (
            isinstance(state, Mapping)
            and all(is_integer(state.get(k)) for k in ("epoch", "position", "seed"))
        ):
            raise InputError(f"A state comes from state_after(batches). This is {state!r}.")
        self._require_same_order(state)
        if not 0 <= state["position"] <= self._positions:
            raise InputError(f"The state's position, {state['position']}, is outside the epoch.")
        self.seed, self._next = state["seed"], (state["epoch"], state["position"])
        self._current = None

    def _require_same_order(self, state: Mapping[str, Any]) -> None:
        for key, now in self._settings().items():
            if state.get(key) != now:
                raise InputError(
                    f"The state was saved with {key} {state.get(key)}, and now it is {now}, so the "
                    "order would differ. Put that back as it was, or start a new epoch."
                )
        data = identity_of(self._data)
        if any(state.get(key) != data[key] for key in ("windows", "fingerprint")):
            raise InputError(
                f"The state was saved with other episodes or windows ({state.get('windows')} "
                f"then, {data['windows']} now), so the order would differ. Make the dataset "
                f"as before, with the stores at versions {state.get('versions')}, as in "
                "demoreel.open(path, version=N)."
            )

    def _settings(self) -> dict[str, Any]:
        """Those that the order depends on."""
        return {"sampler": type(self).__name__}

    def _batches_from(self, position: int) -> int:
        return math.ceil((self._positions - position) / self._together)

    @property
    def _positions(self) -> int:
        raise NotImplementedError

    def _batches(self, epoch: int, position: int) -> Iterator[Picks]:
        raise NotImplementedError


class WindowSampler(_Resumable):
    """Shuffles all of a dataset's windows, in constant memory. It is DataLoader's `batch_sampler`.

    Every rank gets the same number of batches. The last is smaller, unless `drop_last`; if it has
    fewer windows than there are ranks, the epoch's first windows make up the rest. `rank` and
    `world_size` default to torch.distributed's. A run can be resumed at the exact sample, with any
    batch size and any number of workers or ranks.
    """

    def __init__(
        self,
        data: Sized,
        batch_size: int = 32,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        *,
        shuffle: bool = True,
        drop_last: bool = False,
    ) -> None:
        super().__init__(data, batch_size, seed, rank, world_size)
        self._shuffle, self._drop_last = bool(shuffle), drop_last
        if not self._batches_from(0):
            raise InputError(
                f"The dataset's {len(data):,} windows do not fill one batch of {self._together:,}. "
                "Give a smaller batch_size, or drop_last=False."
            )

    @property
    def _positions(self) -> int:
        return len(self._data)

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"shuffle": self._shuffle}

    def _batches_from(self, position: int) -> int:
        whole = (self._positions - position) // self._together
        return whole if self._drop_last else super()._batches_from(position)

    def _batches(self, epoch: int, position: int) -> Iterator[Picks]:
        size, keys = self._positions, keys_of(self.seed, epoch)
        batches = self._batches_from(position)
        last = position + (batches - 1) * self._together
        stop = max(min(last + self._together, size), last + self.world_size) if batches else 0
        block = max(_BLOCK // self.batch_size, 1) * self._together
        for start in range(position, stop, block):
            mine = np.arange(start + self.rank, min(start + block, stop), self.world_size) % size
            indices = (shuffled(mine, size, keys) if self._shuffle else mine).tolist()
            for at in range(0, len(indices), self.batch_size):
                yield Picks(indices[at : at + self.batch_size])


class StreamSampler(_Resumable):
    """Consecutive windows of an episode in each slot of the batch, for recurrent models.

    The episodes are shuffled, laid end to end, and cut into one equal stretch for each slot of each
    rank. Batches gain the key `first`, which is true where a slot's state must be reset. A run can
    be resumed with any number of workers or ranks, if `batch_size * world_size` is the same.
    """

    def __init__(
        self,
        data: WindowDataset,
        batch_size: int = 32,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        super().__init__(data, batch_size, seed, rank, world_size)
        if not (isinstance(data, WindowDataset) and data._starts.is_every_step):
            raise InputError("StreamSampler needs a WindowDataset with no `around` and no `skip`.")
        self._sources, self._starts = data._sources, data._starts
        # An episode comes as often as its store's weight asks, to the nearest whole time.
        times = np.floor(self._starts.repeats[self._sources.store_of].cumsum() + 0.5)
        self._episodes = np.arange(len(times)).repeat(np.diff(times, prepend=0).astype(np.int64))
        self._leading = leading = data._layout.leading
        strides = self._sources.stride
        self._hops = strides * len(leading)
        hops, beyond = np.divmod((self._sources.length - 1) // strides, len(leading))
        self._windows = hops + 1
        # A window that looks back would stop short of the episode's end, so its run starts later.
        self._firsts = strides * np.maximum(beyond - max(leading[-1], 0), 0)
        self._stretch: int = math.ceil(self._windows[self._episodes].sum() / self._together)

    @property
    def _positions(self) -> int:
        return self._stretch * self._together

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {
            "batch_size * world_size": self._together,
            "window": str(self._leading),
            "strides": str(np.unique(self._sources.stride).tolist()),
        }

    def _batches(self, epoch: int, position: int) -> Iterator[Picks]:
        count = len(self._episodes)
        order = self._episodes[shuffled(np.arange(count), count, keys_of(self.seed, epoch))]
        ends = np.concatenate([[0], self._windows[order].cumsum()])
        slots = self.rank * self.batch_size + np.arange(self.batch_size)
        for batch in range(position // self._together, self._stretch):
            along = (slots * self._stretch + batch) % ends[-1]
            turn = ends.searchsorted(along, "right") - 1
            episodes = order[turn]
            steps = self._firsts[episodes] + (along - ends[turn]) * self._hops[episodes]
            stores = self._sources.store_of[episodes]
            picks = Picks(self._starts.index_of(stores, episodes, steps).tolist())
            picks.first = ((along == ends[turn]) | (batch == 0)).tolist()
            yield picks
