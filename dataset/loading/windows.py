"""A PyTorch Dataset of windows of steps."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import ContextVar
from functools import cached_property, partial
from typing import Any, Literal, SupportsIndex, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import Dataset, default_collate

from demoreel.dataset.loading import scalings
from demoreel.dataset.loading.ahead import ReadAhead
from demoreel.dataset.loading.batches import Batch, BatchIndices, Samples
from demoreel.dataset.loading.damage import DamageSkipper
from demoreel.dataset.loading.frames import Asked
from demoreel.dataset.loading.goals import Goal
from demoreel.dataset.loading.layout import Keys, LayoutOptions, Offsets, require_layers
from demoreel.dataset.loading.mixing import StoreGroup, groups_of
from demoreel.dataset.loading.normalizer import Normalizer
from demoreel.dataset.loading.padding import PaddedReader, lacking_from
from demoreel.dataset.loading.reader import Lots, WindowReader
from demoreel.dataset.loading.resizing import Sizes
from demoreel.dataset.loading.scalings import Normalize, Relative
from demoreel.dataset.loading.sources import Indices, Sources, Stores
from demoreel.dataset.loading.starts import Around, Skip, Starts, Within, filters_for
from demoreel.dataset.loading.statistics import QUANTILES, Quantiles, Statistics, StatisticsPass
from demoreel.dataset.loading.steps import MergeChoice, Steps
from demoreel.dataset.loading.texts import TASK, Tokenize, Vocabulary, texts_in
from demoreel.dataset.loading.transforms import SeededTransform, Transform
from demoreel.dataset.loading.weights import StepWeights
from demoreel.dataset.shuffling import lots_from
from demoreel.dataset.storage.checksums import UNREADABLE
from demoreel.schemas.arguments import require_one_of
from demoreel.schemas.errors import DamageError, InputError
from demoreel.schemas.spec import CodecChoice

# What the sampler knows of a window, on its way through a subclass's `__getitem__`.
_serving: ContextVar[BatchIndices | None] = ContextVar("serving", default=None)


class WindowDataset(Dataset[Any]):
    """A PyTorch dataset with one window of consecutive steps for each step of a store.

    A sample has each key with the shape [window, ...], and also `episode_index`, `step` and `mask`.
    The mask is true only where every key has a value. It is false for padding, at a step with no
    label, at an absent frame, and at a NaN, which is served as zero. The dataset stays at the
    version that it opened, whatever is committed later.

    Args:
        store: A path, a `Store` or some episodes, or a list of them. To give each store a share of
            the samples, use a mapping or (store, weight) pairs.
        window: A number of steps, or offsets from the sample's step, such as `range(-3, 1)`.
        keys: The columns to read. The default is the observations and the labels. A mapping gives
            each key its own window, and `mask_<key>` in place of `mask`. "info.NAME" reads a number
            from the infos. "task" and "episode_id" give one text for each sample, and "instruction"
            gives each step's caption, or else the task.
        pad: What to serve outside an episode: "zeros", or "edge" for the nearest step.
        stride: Merge this many steps into one. Offsets then count strides.
        rate: The steps a second to serve, from which each episode's stride is worked out.
        merge: How a stride merges actions that have no scheme: "mean", "sum", "max", "first" or
            "last", or a mapping with a rule for each part. "mean" needs a Box or a MultiBinary.
            "sum" needs a Box, and serves small integers as int64 and float16 as float32.
        around: Keep only windows that are centred on an event of these types, or on an event that
            this function accepts.
        within: Keep only windows that start in these stretches, such as `search` returns.
        skip: Leave out windows that start at "idle" steps, at "unlabelled" steps, or at both.
        idle_action: The action that does nothing, if the store's env has not declared it.
        action_codec: Encode the discrete actions again with this codec.
        carry: Add each step's rounding error to the next step, so that slow turns are not lost.
        weights: A `StepWeights`, which adds the key `weight` to multiply each step's loss by.
        resize: The (height, width) of every picture, or a mapping from the keys of any grids to
            sizes. A JPEG is decoded at a half, a quarter or an eighth of its size if that is
            enough.
        normalize: Scale the float observations and controls by "mean", "range" or "quantiles". A
            mapping chooses a method for each key. Give another dataset's `normalizer` to scale as
            that dataset does.
        relative: An observation whose present value is subtracted from each chunk of
            `label_controls`.
        tokenize: A function from a text to numbers, or to a mapping of them. It is called once for
            each distinct text, when the dataset is made.
        goal: A `Goal`, which adds later observations of the episode.
        mix: "alike" refuses stores whose actions or keys differ. "padded" pads and masks them.
        transform: `transform(sample, rng)` or `transform(sample)` returns the sample to serve.
            `rng` and torch's generator give new numbers for each sample in each epoch. Their seed
            is that of a demoreel sampler, or else of `torch.manual_seed`.
        on_damage: "raise", or "skip" to serve another window and count it in `skipped`. Even "skip"
            raises once more than 5% of the windows have been skipped.

    Attributes:
        stores: The open stores, in the order that `store_index` counts.
        spec: The spaces, with the action codec in which actions are served.

    Example:
        from torch.utils.data import DataLoader
        data = demoreel.WindowDataset("data/wood", window=16, keys=["obs_rgb", "label_actions"])
        batch = next(iter(DataLoader(data, batch_size=8, shuffle=True)))
        assert batch["obs_rgb"].shape == (8, 16, 64, 64, 3)
    """

    def __init__(
        self,
        store: Stores,
        window: Offsets = 1,
        keys: Keys = None,
        *,
        pad: Literal["zeros", "edge"] = "zeros",
        stride: int = 1,
        rate: float | None = None,
        merge: MergeChoice = None,
        around: Around = None,
        within: Within = None,
        skip: Skip = None,
        idle_action: Any = None,
        action_codec: CodecChoice = None,
        carry: bool = False,
        weights: StepWeights | None = None,
        resize: Sizes = None,
        normalize: Normalize | Sequence[Normalizer] = None,
        relative: Relative = None,
        tokenize: Tokenize | None = None,
        goal: Goal | None = None,
        mix: Literal["alike", "padded"] = "alike",
        transform: Transform | None = None,
        on_damage: Literal["raise", "skip"] = "raise",
    ) -> None:
        require_one_of("pad", pad, ("zeros", "edge"))
        require_one_of("on_damage", on_damage, ("raise", "skip"))
        require_one_of("mix", mix, ("alike", "padded"))
        for name, given, kind in (("weights", weights, StepWeights), ("goal", goal, Goal)):
            if not (given is None or isinstance(given, kind)):
                raise InputError(f"{name} must be a demoreel.{kind.__name__}, not {given!r}.")
        self._transform = None if transform is None else SeededTransform(transform)
        self._sources = sources = Sources(store, stride, rate)
        self.stores, self._pad, self._has_goal = sources.stores, pad, goal is not None
        flags = weights is not None, around is not None
        groups = groups_of(
            self.stores,
            LayoutOptions(window, keys, action_codec, resize, goal, *flags),
            mix == "padded",
        )
        require_layers(sources.stores, [weights.column] if weights and weights.column else [])
        weights = weights._for_rounds(sources.rounds()) if weights else None
        self._vocabulary, readers, filters = _vocabulary_of(groups, tokenize), [], []
        for group in groups:
            steps = Steps(group.layout.spec, merge, carry, weights)
            layout = group.layout.retyped(steps.served)
            scaled = scalings.relative_scalings(layout, group.own(relative, groups))
            readers.append(
                WindowReader(sources, layout, steps, self._vocabulary, scaled, pad == "edge")
            )
            own = filters_for(around, within, skip, steps, group.with_idle(idle_action))
            filters += [own] * len(group.stores)
        self._skipper = DamageSkipper(on_damage == "skip")
        self._starts = Starts(sources, filters, self._skipper.skip_episode)
        self._readers = readers
        for at, (group, choice) in enumerate(zip(groups, _each(normalize, groups), strict=True)):
            readers[at] = self._normalized(at, group.own(choice, groups))
        self._reader = PaddedReader(sources, readers) if mix == "padded" else readers[0]
        self._ahead = ReadAhead() if sources.is_remote else None
        self._layout, self._steps = readers[0].layout, readers[0].steps
        self.spec = self._layout.spec  # With the codec that the actions are served in.

    def __repr__(self) -> str:
        return f"<WindowDataset: {len(self):,} windows of {len(self._sources):,} episodes>"

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: SupportsIndex | slice | Sequence[int]) -> Any:
        """Return one window, or a batch of windows for a slice or a list."""
        if isinstance(index, slice):
            index = range(len(self._starts))[index]
        if np.ndim(cast(Any, index)):
            return default_collate(self._serve(cast(Any, index)))
        sample = self._serve([cast(int, index)], _serving.get())[0]
        return sample if self._transform else dict(sample)

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        """Read a whole batch at once. DataLoader calls this."""
        return self._serve(indices)

    def __init_subclass__(cls, **options: Any) -> None:
        """DataLoader prefers `__getitems__`, and so would pass over a subclass's `__getitem__`."""
        super().__init_subclass__(**options)
        getters = {"__getitem__", "__getitems__"}
        nearest = next(base for base in cls.__mro__ if getters & vars(base).keys())
        if "__getitems__" not in vars(nearest):
            cls.__getitems__ = cls._one_by_one  # type: ignore[method-assign]

    @property
    def skipped(self) -> int:
        """How many times damage has been skipped, in all workers together."""
        return int(self._skipper)

    @property
    def normalizer(self) -> Normalizer:
        """The `Normalizer` that scales values as this dataset does. Save it beside your model."""
        self._require_alike("normalizer. Take a store's from `normalizers`")
        return self.normalizers[0]

    @cached_property
    def normalizers(self) -> tuple[Normalizer, ...]:
        """The normalizer of each store. They differ only in a padded mix."""
        tensors = {k: v for k, v in self._reader.read_none().items() if torch.is_tensor(v)}
        each = tuple(
            Normalizer(
                scalings=reader.scalings,
                windows=reader.layout.windows,
                shapes={key: tuple(values.shape[1:]) for key, values in tensors.items()},
                lacking=lacking_from(reader, self._readers, tensors),
                pad=self._pad,
                is_tokenized=self._vocabulary.is_tokenized,
                spec=reader.layout.spec.for_model,
            )
            for reader in self._readers
        )
        return each * (len(self.stores) // len(each))

    def statistics(
        self, keys: Iterable[str] | None = None, quantiles: Quantiles = QUANTILES
    ) -> dict[str, Statistics]:
        """Compute the statistics of numeric keys before any scaling, and return them by key.

        Only the first step of each window counts, except that a relative key counts at every step.
        Pictures get a value for each channel. Missing labels, NaN and infinity are left out.

        Args:
            keys: The keys to measure. The default is all the dataset's numeric keys.
            quantiles: The quantiles to compute, as shares from 0 to 1.

        Example:
            pose = demoreel.WindowDataset("data/wood").statistics(["obs_pose"])["obs_pose"]
            print(pose.mean, pose.std, pose.quantiles[0.99])
        """
        self._require_alike("set of statistics. Make a dataset of one store")
        return self._statistics(0, keys, quantiles)

    def _require_alike(self, what: str) -> None:
        if self._readers[1:]:
            raise InputError(f"A padded mix has no single {what}.")

    def _statistics(
        self, group: int, keys: Iterable[str] | None, quantiles: Quantiles
    ) -> dict[str, Statistics]:
        served = self._readers[group]
        relative = scalings.without_scaling(served.scalings)
        survey = StatisticsPass(served.layout, keys, quantiles, relative)
        reader, step = served.changed(survey.layout, relative), survey.batch_size
        own = self._starts.of_store(group) if self._readers[1:] else range(len(self._starts))
        for start in own[::step]:
            indices = np.arange(start, min(start + step, own.stop))
            survey.add(self._skipper.read(reader, self._starts, indices, None, own))
        return survey.result()

    def _normalized(self, group: int, normalize: Normalize) -> WindowReader:
        reader = self._readers[group]
        if normalize is None:
            return reader
        if isinstance(normalize, Normalizer):
            found = scalings.given_scalings(reader.layout, normalize, reader.scalings)
        else:
            measure = partial(self._statistics, group, quantiles=scalings.QUANTILES)
            found = scalings.fitted_scalings(reader.layout, normalize, reader.scalings, measure)
        return reader.changed(reader.layout, found)

    def _serve(self, indices: Sequence[int], picks: BatchIndices | None = None) -> list[Any]:
        wanted, picks = self._in_range(indices), picks or BatchIndices.of(indices)
        lots, every = _lots_for(wanted, picks) if self._has_goal else None, range(len(self._starts))
        with self._reaching(picks):
            batch = self._skipper.read(self._reader, self._starts, wanted, lots, every)
        if picks.fillers:
            self._mask_out(batch, np.array(picks.fillers))
        if picks.first is not None:
            # A substitute would break into a run.
            self._mask_out(batch, self._substitutes_in(batch, wanted))
            batch.put("first", np.array(picks.first))
        return self._transform(batch, wanted.tolist(), picks) if self._transform else Samples(batch)

    def _mask_out(self, batch: Batch, windows: NDArray[np.bool_]) -> None:
        for key in batch.keys() & {*self._reader.masks, "label_mask", "weight"}:
            batch[key][windows] = 0

    def _one_by_one(self, indices: Sequence[int]) -> list[Any]:
        samples, picks = [], BatchIndices.of(indices)
        with self._reaching(picks, ask_now=True):
            for pick in picks.apart():
                token = _serving.set(pick)
                try:
                    samples.append(self[pick[0]])
                finally:
                    _serving.reset(token)
        return samples

    def _reaching(self, picks: BatchIndices, ask_now: bool = False) -> AbstractContextManager[None]:
        """Return a context that reads a batch from the requests already sent for it."""
        asked = self._ahead.reach(picks, self._ask_for) if self._ahead else None
        if self._ahead and ask_now and asked is None:
            with suppress(*UNREADABLE, DamageError):  # A subclass may count windows otherwise.
                asked = self._ask_for(picks)
        return self._reader.expecting(asked) if asked else nullcontext()

    def _ask_for(self, indices: Sequence[int]) -> Asked:
        return self._reader.ask_for(*self._starts.locate(self._in_range(indices)))

    def _in_range(self, indices: Sequence[int]) -> Indices:
        wanted, size = np.asarray(indices), len(self._starts)
        if wanted.ndim > 1:
            raise InputError(
                "A batch was given as one window's index. Give the sampler to DataLoader as "
                "batch_sampler=, not sampler=."
            )
        if not len(wanted):
            raise InputError("A batch needs at least one window, and none was asked for.")
        if wanted.dtype.kind not in "iu":
            raise InputError(f"A window's index is a whole number, not {indices[0]!r}.")
        if (outside := (wanted < -size) | (wanted >= size)).any():
            raise IndexError(f"There is no window {wanted[outside][0]}: the dataset has {size}.")
        return wanted.astype(np.int64) % size

    def _substitutes_in(self, batch: Batch, indices: Indices) -> NDArray[np.bool_]:
        episodes, steps = self._starts.locate(indices)
        moved = batch["episode_index"].numpy() != self._sources.position[episodes]
        if "store_index" in batch:
            moved |= batch["store_index"].numpy() != self._sources.store_of[episodes]
        return np.asarray(moved | (batch["step"].numpy() != steps))


def _vocabulary_of(groups: Sequence[StoreGroup], tokenize: Tokenize | None) -> Vocabulary:
    texts = (
        text
        for stores, layout in groups
        for store in stores
        for text in texts_in(store, layout.columns, TASK in layout.facts, tokenize is not None)
    )
    return Vocabulary(texts, tokenize)


def _each(normalize: Any, groups: Sequence[StoreGroup]) -> Sequence[Normalize]:
    """Return the `normalize` choice of each group. A list has a normalizer for each store."""
    if not isinstance(normalize, list | tuple):
        return [normalize] * len(groups)
    count = sum(len(group.stores) for group in groups)
    if len(normalize) != count or not all(isinstance(each, Normalizer) for each in normalize):
        raise InputError(f"As a list, normalize needs a Normalizer for each of {count} stores.")
    return normalize[: len(groups)]


def _lots_for(indices: Indices, picks: BatchIndices) -> Lots:
    """Draw a number for each window's goal, from our sampler's seed or else from torch's."""
    if picks.seed is None:
        return torch.rand(len(indices), dtype=torch.float64, device="cpu").numpy()
    return lots_from(indices.astype(np.uint64), picks.seed, picks.epoch, -1)
