"""Samplers that can save their place in an epoch, and resume from it."""

from collections.abc import Iterator, Mapping, Sized
from functools import cached_property
from typing import Any, Self

import torch.distributed
from torch.utils.data import Sampler

from demoreel.dataset.loading import trainers
from demoreel.dataset.loading.ahead import foretold
from demoreel.dataset.loading.batches import BatchIndices
from demoreel.dataset.loading.orders import (
    EpochPosition,
    Order,
    RankShare,
    StreamOrder,
    WindowOrder,
)
from demoreel.dataset.loading.sampled import identity_of, require_dataset
from demoreel.dataset.loading.windows import WindowDataset
from demoreel.dataset.shuffling import keys_of
from demoreel.schemas.arguments import is_integer
from demoreel.schemas.errors import InputError


class ResumableSampler(Sampler[list[int]]):
    foretells = True  # Its batches know those that follow, so a loader need not draw them early.
    _order: Order

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        kept = trainers.kept_when_rebuilt(*arguments, **options)
        return super().__new__(cls) if kept is None else kept

    def __init__(
        self, data: Sized, batch_size: int, seed: int, rank: int | None, world_size: int | None
    ) -> None:
        require_dataset(data)
        counts = {"batch_size": batch_size, "world_size": 1 if world_size is None else world_size}
        for name, value in counts.items():
            if not (is_integer(value) and value >= 1):
                raise InputError(f"{name} must be a whole number, 1 or more, not {value!r}.")
        if not is_integer(seed):
            raise InputError(f"seed must be a whole number, the same in every rank, not {seed!r}.")
        self.seed, self._data = int(seed), data
        self._batch_size, self._rank, self._world_size = int(batch_size), rank, world_size
        self._given_share: RankShare | None = None  # By a trainer.
        self._accelerated: trainers.Accelerated | None = None
        self._next = EpochPosition(0, 0)  # Where the next pass starts.
        self._current: EpochPosition | None = None  # Where the last pass started.
        self._is_resumed = False  # By `resume`, with no pass since.
        if not (rank is None or (is_integer(rank) and 0 <= rank < (world_size or _group()[1]))):
            raise InputError(
                f"rank must be from 0 to {(world_size or _group()[1]) - 1}, not {rank!r}."
            )

    def __len__(self) -> int:
        """Return the number of batches in a whole epoch, even after `resume`."""
        trainers.refuse_what_lightning_would_spoil(self._is_resumed)
        return self._order.count(self._share, 0)

    def __iter__(self) -> Iterator[list[int]]:
        progress = trainers.lightning_progress()
        if progress is not None:
            epoch, batches = progress
            self._next = EpochPosition(
                epoch, self._order.after(self._share, 0, min(batches, len(self)))
            )
        return _Pass(self, is_placed=progress is not None)

    @property
    def batch_size(self) -> int:
        """The number of windows in a full batch."""
        return trainers.batch_size_of(self)

    @property
    def drop_last(self) -> bool:
        """Whether an epoch's last batch is left out if it is not full."""
        return isinstance(self._order, WindowOrder) and self._order.drop_last

    @property
    def rank(self) -> int:
        """This process's place among the ranks."""
        return self._share.rank

    @property
    def world_size(self) -> int:
        """The number of ranks."""
        return self._share.world_size

    @property
    def sampler(self) -> Self:
        """The sampler itself. Trainers look here for the object on which to call `set_epoch`."""
        self._accelerated = trainers.accelerated(self) or self._accelerated
        return self

    @property
    def epoch(self) -> int:
        """The epoch that the next pass serves."""
        return self._next.epoch

    @property
    def batches_left(self) -> int:
        """How many batches the next pass serves. After `resume`, that may be fewer than `len`."""
        return self._order.count(self._share, self._next.position)

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next pass. By default, each pass is the epoch after the last.

        Args:
            epoch: The epoch's number. With the seed, it decides the order.

        Example:
            sampler = demoreel.WindowSampler(demoreel.WindowDataset("data/wood"))
            sampler.set_epoch(3)
        """
        if not is_integer(epoch):
            raise InputError(f"epoch must be a whole number, not {epoch!r}.")
        if (loader := trainers.counting_loader()) is not None:
            if self._accelerated:
                self._accelerated.begin_pass(loader)
            return
        if epoch != self.epoch:
            self._next = EpochPosition(int(epoch), 0)
        self._current = None

    def state_after(self, batches: int) -> dict[str, Any]:
        """Return the sampler's state as a dict, to save in a checkpoint and give to `resume`.

        Args:
            batches: How many batches of this pass the training loop has taken. The sampler cannot
                count them itself, because DataLoader's workers read ahead.

        Example:
            sampler = demoreel.WindowSampler(demoreel.WindowDataset("data/wood"), batch_size=8)
            first_batch = next(iter(sampler))
            state = sampler.state_after(1)
        """
        start = self._current or self._next
        left = self._order.count(self._share, start.position)
        if not (is_integer(batches) and 0 <= batches <= left):
            raise InputError(
                f"This pass has {left:,} batches, so {batches!r} cannot have been taken. Count "
                "from the start of the pass, not of the training."
            )
        is_over = batches == left
        return self._state(
            EpochPosition(start.epoch + 1, 0) if is_over else self._after(start, batches)
        )

    def resume(self, state: Mapping[str, Any]) -> None:
        """Make the next pass continue from a saved state, with that state's seed.

        Args:
            state: What `state_after` returned. The dataset must have the same episodes and windows.

        Example:
            data = demoreel.WindowDataset("data/wood")
            state = demoreel.WindowSampler(data, batch_size=8).state_after(5)
            sampler = demoreel.WindowSampler(data, batch_size=8)
            sampler.resume(state)
            assert sampler.batches_left == len(sampler) - 5
        """
        self._next, self.seed = self._place_in(state), state["seed"]
        self._current, self._is_resumed = None, True

    @property
    def _share(self) -> RankShare:
        # Asked anew each time, since a trainer may make the group only after the sampler.
        if self._given_share:
            return self._given_share
        rank, size = _group()
        size = int(self._world_size or size)
        rank = int(rank if self._rank is None else self._rank)
        return RankShare(self._batch_size, rank if size > 1 else 0, size)

    @cached_property
    def _identity(self) -> dict[str, Any]:
        return identity_of(self._data)

    def _take_share(self, share: RankShare, trainer: str) -> None:
        if self._world_size not in (None, 1, share.world_size):
            raise InputError(
                f"The sampler was given world_size={self._world_size}, but {trainer} has "
                f"{share.world_size} ranks. Leave rank and world_size out."
            )
        self._given_share = share

    def _after(self, start: EpochPosition, batches: int) -> EpochPosition:
        return EpochPosition(
            start.epoch, int(self._order.after(self._share, start.position, batches))
        )

    def _state(self, place: EpochPosition) -> dict[str, Any]:
        settings = self._order.settings(self._share)
        return place._asdict() | {"seed": self.seed} | settings | self._identity

    def _place_in(self, state: Mapping[str, Any]) -> EpochPosition:
        """Return the place that a state saved. Refuse it if the order has changed since."""
        if not (
            isinstance(state, Mapping)
            and all(is_integer(state.get(k)) for k in ("epoch", "position", "seed"))
        ):
            raise InputError(f"A state comes from state_after(batches). This is {state!r}.")
        for key, now in self._order.settings(self._share).items():
            if state.get(key) != now:
                raise InputError(
                    f"The state was saved with {key} {state.get(key)}, and now it is {now}, so the "
                    "order would differ. Put that back as it was, or start a new epoch."
                )
        if any(state.get(key) != self._identity[key] for key in ("windows", "fingerprint")):
            raise InputError(
                f"The state was saved with other episodes or windows ({state.get('windows')} "
                f"then, {self._identity['windows']} now), so the order would differ. Make the "
                f"dataset as before, with the stores at versions {state.get('versions')}, as in "
                "demoreel.open(path, version=N)."
            )
        if not 0 <= state["position"] <= self._order.positions(self._share):
            raise InputError(f"The state's position, {state['position']}, is outside the epoch.")
        return EpochPosition(state["epoch"], state["position"])

    def _require_a_batch(self) -> None:
        if not len(self):
            raise InputError(
                f"The dataset's {len(self._data):,} windows do not fill one batch of "
                f"{self._share.together:,}. Give a smaller batch_size, or drop_last=False."
            )

    def _begin(self, start: EpochPosition) -> Iterator[BatchIndices]:
        self._require_a_batch()
        self._current, self._next, self._is_resumed = (
            start,
            EpochPosition(start.epoch + 1, 0),
            False,
        )
        batches = self._order.batches(self._share, start.position, keys_of(self.seed, start.epoch))
        is_remote = isinstance(self._data, WindowDataset) and self._data._sources.is_remote
        return foretold(batches) if is_remote else batches


def _group() -> tuple[int, int]:
    """Return this process's rank and the number of ranks."""
    group = torch.distributed
    in_group = group.is_available() and group.is_initialized()
    return (group.get_rank(), group.get_world_size()) if in_group else (0, 1)


class _Pass(Iterator[list[int]]):
    """One pass over a sampler. It starts at its first batch, since DataLoader makes spare ones.

    torchdata's StatefulDataLoader saves its state with each batch that it takes, so that state is
    exact however far the workers read ahead. `is_placed` says that Lightning has chosen the start.
    """

    def __init__(self, sampler: ResumableSampler, is_placed: bool) -> None:
        self._sampler, self._is_placed = sampler, is_placed
        self._start: EpochPosition | None = None
        self._batches: Iterator[BatchIndices] = iter(())
        self._taken = 0

    def __next__(self) -> BatchIndices:
        start = self._start or self._begin(self._sampler._next)
        picks = next(self._batches)
        picks.seed, picks.epoch = self._sampler.seed, start.epoch
        self._taken += 1
        return picks

    def state_dict(self) -> dict[str, Any]:
        sampler = self._sampler
        return sampler._state(sampler._after(self._start or sampler._next, self._taken))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if not self._is_placed:
            place, self._sampler.seed = self._sampler._place_in(state), state["seed"]
            self._begin(place)

    def _begin(self, start: EpochPosition) -> EpochPosition:
        self._start, self._batches, self._taken = start, self._sampler._begin(start), 0
        return start


class WindowSampler(ResumableSampler):
    """Shuffles a dataset's windows in constant memory, as DataLoader's `batch_sampler`.

    An epoch serves every window once, and every rank gets the same number of batches. A window is
    repeated only if the last batch has fewer windows than there are ranks, and cannot take some
    from the batch before. A run can resume at the exact sample, with any batch size and any number
    of workers or ranks.

    Args:
        data: The dataset that DataLoader is given.
        batch_size: The number of windows in each rank's batch.
        seed: The seed of the order, and of transforms and goals. Give the same seed in every rank.
        rank: This process's rank. The default comes from the trainer, or from torch.distributed.
        world_size: The number of ranks, with the same default.
        shuffle: Whether to shuffle. With False, windows come in the dataset's order.
        drop_last: Leave out the last batch if it is not full.

    Example:
        from torch.utils.data import DataLoader
        data = demoreel.WindowDataset("data/wood", window=4)
        loader = DataLoader(data, batch_sampler=demoreel.WindowSampler(data, batch_size=8))
        batch = next(iter(loader))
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
        self._order = WindowOrder(len(data), bool(shuffle), bool(drop_last))
        self._require_a_batch()


class StreamSampler(ResumableSampler):
    """Gives each slot of the batch consecutive windows of an episode, for recurrent models.

    The episodes are shuffled, joined end to end, and cut into an equal stretch for each slot of
    each rank. A few masked windows fill the last slots. Batches gain the key `first`, which is true
    where a slot's state must be reset. Windows that look back are placed to reach the episode's
    last step, so the first may begin with padding. A run can resume with any number of workers or
    ranks, if `batch_size * world_size` is the same.

    Args:
        data: A `WindowDataset` that was made without `around`, `within` or `skip`.
        batch_size: The number of slots in each rank's batch.
        seed: The seed of the order, and of transforms and goals. Give the same seed in every rank.
        rank: This process's rank. The default comes from the trainer, or from torch.distributed.
        world_size: The number of ranks, with the same default.

    Example:
        from torch.utils.data import DataLoader
        data = demoreel.WindowDataset("data/wood", window=16)
        loader = DataLoader(data, batch_sampler=demoreel.StreamSampler(data, batch_size=2))
        assert next(iter(loader))["first"].all()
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
            raise InputError(
                "StreamSampler needs a WindowDataset with no `around`, `within` or `skip`."
            )
        self._order = StreamOrder(data)
