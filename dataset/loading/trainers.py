"""Keeps the samplers right under Accelerate and Lightning.

Both assume that a batch sampler knows nothing of ranks or epochs, and neither tells it that it has
been taken in. So a sampler learns that from the call stack, when the trainer first looks at it.
This is the only module that knows their insides, and it imports neither.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torch.utils.data import DistributedSampler, Sampler

from demoreel.dataset.loading.orders import EpochPosition, RankShare, WindowOrder
from demoreel.schemas.errors import InputError

if TYPE_CHECKING:
    from demoreel.dataset.loading.samplers import ResumableSampler

_PACKAGES = ("accelerate", "lightning", "lightning_fabric", "pytorch_lightning")


def _caller(*names: str) -> dict[str, Any] | None:
    """Return the local variables of the nearest trainer's function that has one of these names."""
    frame: Any = sys._getframe(1)
    while frame := frame.f_back:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package in _PACKAGES and frame.f_code.co_qualname in names:
            return dict(frame.f_locals)
    return None


def counting_loader() -> Any:
    """Return the trainer's loader, if it is calling `set_epoch` with its own count of passes.

    That count starts at 0 in every process, so it would undo a resume.
    """
    found = _caller("DataLoaderShard.__iter__", "_FabricDataLoader.__iter__")
    return found and found["self"]


class _PassThroughSampler(Sampler[list[int]]):
    """Stands where a trainer would put its own batch sampler, and passes everything on."""

    def __init__(self, batch_sampler: "ResumableSampler") -> None:
        self.batch_sampler = batch_sampler

    def __iter__(self) -> Iterator[list[int]]:
        return iter(self.batch_sampler)

    def __len__(self) -> int:
        return len(self.batch_sampler)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "batch_sampler"), name)


# Lightning


class _BatchSize(int):
    """A batch size that remembers its sampler. Lightning passes on nothing else that could."""

    owner: "ResumableSampler"

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


def kept_when_rebuilt(
    *arguments: Any, batch_size: object = None, **others: Any
) -> "_PassThroughSampler | None":
    """If Lightning is rebuilding our sampler around its own, return ours in a thin wrapper."""
    match arguments, batch_size:
        case [Sampler() as theirs], _BatchSize(owner=ours):
            if isinstance(theirs, DistributedSampler):
                share = RankShare(ours._batch_size, theirs.rank, theirs.num_replicas)
                ours._take_share(share, "Lightning")
            return _PassThroughSampler(ours)
    return None


def refuse_what_lightning_would_spoil(is_resumed: bool) -> None:
    """Refuse unsafe uses under Lightning. Call this from `__len__`: it hides later errors."""
    if _caller("_DatasetSamplerWrapper.__init__"):
        raise InputError(
            "Lightning would share this sampler's batches out a second time. Give it to DataLoader "
            "as batch_sampler=, not sampler=."
        )
    found = _caller("_FitLoop.setup_data") if is_resumed else None
    if found and not found["self"].restarting:
        raise InputError(
            "Lightning chooses the epoch, so it would undo sampler.resume. Leave that out, and "
            "give trainer.fit a ckpt_path."
        )


def lightning_progress() -> tuple[int, int] | None:
    """Return the epoch and its finished batches, if Lightning is starting its training loader.

    Workers fetch before Lightning calls `set_epoch`, and it never says how far an epoch had come.
    """
    found = _caller("_FitLoop.setup_data")
    if not found:
        return None
    loop = found["self"]
    epochs, batches = loop.epoch_progress.current, loop.epoch_loop.batch_progress
    if epochs.started == epochs.processed:
        return epochs.processed, 0
    if batches.is_last_batch:
        return epochs.processed + 1, 0
    return epochs.processed, batches.current.processed


# Accelerate


def batch_size_of(sampler: "ResumableSampler") -> int:
    """Return the batch size, and intercept Accelerate or Lightning if either is asking for it."""
    if found := _caller("BatchSamplerShard.__init__"):
        # The wrapper would keep only every Nth of a rank's batches.
        found["self"].__class__ = _PassThroughSampler
    size = _BatchSize(sampler._batch_size)
    size.owner = sampler
    return size


def accelerated(sampler: "ResumableSampler") -> "Accelerated | None":
    """Join the sampler to Accelerate, if that is preparing its loader."""
    asked = _caller("prepare_data_loader")
    if not asked:
        return None
    ranks = asked["num_processes"]
    if asked["dispatch_batches"]:
        raise InputError(
            "With Accelerate's dispatch_batches, one rank would serve its share as the whole "
            "epoch. Leave dispatch_batches out: each rank reads only its own windows."
        )
    if ranks > 1:
        size = sampler._batch_size // ranks if asked["split_batches"] else sampler._batch_size
        if not size:
            raise InputError(
                f"Accelerate cannot split a batch among {ranks} ranks. Raise its size."
            )
        share = RankShare(size, asked["process_index"], ranks, gathered=asked["even_batches"])
        sampler._take_share(share, "Accelerate")
    method = _caller("Accelerator.prepare_data_loader")
    return Accelerated(sampler, method and method["self"])


class Accelerated:
    """Puts the epoch into Accelerate's checkpoints, which lack it.

    The batches within the epoch are left to `skip_first_batches`, or to a stateful loader.
    """

    def __init__(self, sampler: "ResumableSampler", accelerator: Any) -> None:
        self._sampler = sampler
        self._loader: Any = None  # That of the last pass.
        if accelerator:
            self._name = f"demoreel_sampler_{len(accelerator._dataloaders)}.json"
            self._writes = accelerator.is_local_main_process
            accelerator.register_save_state_pre_hook(self._save)
            accelerator.register_load_state_pre_hook(self._load)

    def begin_pass(self, loader: Any) -> None:
        sampler, self._loader = self._sampler, loader
        if sampler._is_resumed and loader.use_stateful_dataloader and loader.num_workers:
            raise InputError(
                "Accelerate's stateful loader has fetched batches already, so sampler.resume came "
                "too late. Leave it out, and use accelerator.load_state."
            )
        # gather_for_metrics keeps so many of the last batches' windows, or all if it is negative.
        share, order = sampler._share, sampler._order
        is_filled = share.gathered and isinstance(order, WindowOrder) and not order.drop_last
        last = order.after(share, sampler._next.position, max(sampler.batches_left - 1, 0))
        loader.remainder = order.positions(share) - last if is_filled else -1

    def _save(self, models: Any, weights: Any, folder: str) -> None:
        sampler = self._sampler
        is_within = self._loader is not None and not self._loader.end_of_dataloader
        place = (is_within and sampler._current) or sampler._next
        if self._writes:
            Path(folder, self._name).write_text(json.dumps(place._asdict()), encoding="ascii")

    def _load(self, models: Any, folder: str) -> None:
        sampler, file = self._sampler, Path(folder, self._name)
        if file.exists() and not sampler._is_resumed:
            sampler._next, sampler._current = EpochPosition(**json.loads(file.read_bytes())), None
