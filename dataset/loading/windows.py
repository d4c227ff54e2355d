"""A PyTorch Dataset of windows of steps."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any, Literal, SupportsIndex, cast

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Dataset, default_collate

from demoreel.dataset.loading.ahead import ReadAhead
from demoreel.dataset.loading.batches import Batch, Picks, Samples
from demoreel.dataset.loading.frames import Asked
from demoreel.dataset.loading.layout import Keys, Offsets, lay_out, require_layers
from demoreel.dataset.loading.reader import WindowReader
from demoreel.dataset.loading.resizing import Sizes
from demoreel.dataset.loading.scratch import Tally
from demoreel.dataset.loading.sources import Indices, Sources, Stores
from demoreel.dataset.loading.starts import Around, Skip, Starts, filters_for
from demoreel.dataset.loading.statistics import QUANTILES, Quantiles, Statistics, Survey
from demoreel.dataset.loading.steps import MergeChoice, Steps
from demoreel.dataset.loading.transforms import SeededTransform, Transform
from demoreel.dataset.loading.weights import StepWeights
from demoreel.dataset.shuffling import keys_of
from demoreel.dataset.storage.checksums import UNREADABLE
from demoreel.dataset.store import Store
from demoreel.schemas.arguments import require_one_of
from demoreel.schemas.errors import DamageError, InputError
from demoreel.schemas.spec import CodecChoice, Spec

_MOST_SUBSTITUTES = 200
_MOST_SKIPPED = 0.05  # Of the windows. Past this, training would be on other data than was meant.

# What the sampler knows of a window, on its way through a subclass's `__getitem__`.
_serving: ContextVar[Picks | None] = ContextVar("serving", default=None)


class WindowDataset(Dataset[Any]):
    """One window for each step of a store, starting there. docs/loading.md has examples.

    A sample holds each key as stored, with shape [window, ...], and `episode_index`, `step` and
    `mask`. The mask is true only where every key has a value: it is false for padding, at a step
    with no label, at an absent frame, and at a NaN, which is served as zero. The dataset keeps to
    the version that it opened, whatever is committed later.

    Args:
        store: A path, a `Store` or some of its episodes; a list of them; or each with its share of
            the samples, as a mapping or as pairs.
        window: A number of steps, or offsets from the sample's step, such as `range(-3, 1)`.
        keys: The columns to read, by default the observations and labels. A mapping gives each
            its own window, and `mask_<key>` in place of `mask`. "info.NAME" is a number in the
            infos.
        pad: What lies outside an episode: "zeros", or "edge" for the nearest step.
        stride: Takes so many steps as one, with their controls merged. Offsets count strides.
        rate: Steps a second, from which each episode's stride follows.
        merge: How actions that have no scheme merge: "mean", "sum", "max", "first" or "last".
        around: Keeps only windows centred on an event of these types, or that a function accepts.
        skip: Leaves out windows that start at "idle" steps, "unlabelled" ones, or both.
        idle_action: The action that does nothing, for a store whose env has not said.
        action_codec: Discretises the controls anew.
        carry: Adds each step's rounding error to the next, so that slow turns are not lost.
        weights: Adds the key `weight`, to multiply each step's loss by.
        resize: (height, width) for the pictures, or a mapping from keys to sizes.
        transform: `transform(sample, rng)` or `transform(sample)` gives the sample to serve. `rng`
            and torch's own generator draw anew for each sample in each epoch. They repeat under the
            same seed: that of a demoreel sampler, or else `torch.manual_seed`.
        on_damage: "raise", or "skip" to serve another window instead and count it in `skipped`.
            Even then, it raises once more than 5% of the windows have been skipped.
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
        skip: Skip = None,
        idle_action: Any = None,
        action_codec: CodecChoice = None,
        carry: bool = False,
        weights: StepWeights | None = None,
        resize: Sizes = None,
        transform: Transform | None = None,
        on_damage: Literal["raise", "skip"] = "raise",
    ) -> None:
        require_one_of("pad", pad, ("zeros", "edge"))
        require_one_of("on_damage", on_damage, ("raise", "skip"))
        if not isinstance(weights, StepWeights | None):
            raise InputError(f"weights must be a demoreel.StepWeights, not {weights!r}.")
        self._transform = None if transform is None else SeededTransform(transform)
        self._sources = sources = Sources(store, stride, rate)
        options = {"weighted": weights is not None, "centred": around is not None}
        layout = lay_out(sources.stores, window, keys, action_codec, resize, **options)
        require_layers(sources.stores, [weights.column] if weights and weights.column else [])
        weights = weights._for_rounds(sources.rounds()) if weights else None
        self._steps = steps = Steps(layout.spec, merge, carry, weights)
        self._layout = layout.retyped(steps.served)
        self._skipped = Tally() if on_damage == "skip" else None
        filters = filters_for(around, skip, steps, _with_idle(sources.stores, idle_action))
        self._starts = Starts(sources, filters, self._skip_episode)
        self._reader = WindowReader(sources, self._layout, steps, pad == "edge")
        self._ahead = ReadAhead() if sources.is_remote else None
        self.stores = sources.stores
        self.spec = self._layout.spec  # With the codec that the actions are served in.

    def __repr__(self) -> str:
        return f"<WindowDataset: {len(self):,} windows of {len(self._sources):,} episodes>"

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: SupportsIndex | slice | Sequence[int]) -> Any:
        """A window, or for a slice or a list, a batch of them."""
        if isinstance(index, slice):
            index = range(len(self._starts))[index]
        if np.ndim(cast(Any, index)):
            return default_collate(self._serve(cast(Any, index)))
        sample = self._serve([cast(int, index)], _serving.get())[0]
        return sample if self._transform else dict(sample)

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        """A whole batch at once. DataLoader calls this."""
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
        """How many times damage has been passed over, in all workers."""
        return int(self._skipped or 0)

    def statistics(
        self, keys: Iterable[str] | None = None, quantiles: Quantiles = QUANTILES
    ) -> dict[str, Statistics]:
        """Of each numeric key, over the step that each window starts at, before any transform.

        Pictures have a value for each channel. Steps with no label count for nothing in labels,
        and nor does NaN or infinity in any key.
        """
        survey = Survey(self._layout, keys, quantiles)
        reader = WindowReader(self._sources, survey.layout, self._steps, repeat_edges=False)
        size, step = len(self._starts), survey.batch_size
        for start in range(0, size, step):
            survey.add(self._read(reader, np.arange(start, min(start + step, size))))
        return survey.result()

    def _serve(self, indices: Sequence[int], picks: Picks | None = None) -> list[Any]:
        wanted, picks = self._in_range(indices), picks or Picks.of(indices)
        with self._reaching(picks):
            batch = self._read(self._reader, wanted)
        if picks.fillers:
            self._mask_out(batch, np.array(picks.fillers))
        if picks.first is not None:
            self._mask_out(
                batch, self._substitutes_in(batch, wanted)
            )  # They would break into a run.
            batch.put("first", np.array(picks.first))
        return self._transform(batch, wanted.tolist(), picks) if self._transform else Samples(batch)

    def _mask_out(self, batch: Batch, windows: NDArray[np.bool_]) -> None:
        for key in batch.keys() & {*self._layout.masks, "label_mask", "weight"}:
            batch[key][windows] = 0

    def _one_by_one(self, indices: Sequence[int]) -> list[Any]:
        samples, picks = [], Picks.of(indices)
        with self._reaching(picks, ask_now=True):
            for pick in picks.apart():
                token = _serving.set(pick)
                try:
                    samples.append(self[pick[0]])
                finally:
                    _serving.reset(token)
        return samples

    def _reaching(self, picks: Picks, ask_now: bool = False) -> AbstractContextManager[None]:
        """For reading a batch with what has been asked of a bucket for it."""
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

    def _read(self, reader: WindowReader, indices: Indices) -> Batch:
        try:
            return reader.read(*self._starts.locate(indices))
        except DamageError:
            sound = [self._sound_substitute(reader, index) for index in indices.tolist()]
            return reader.read(*self._starts.locate(np.array(sound)))

    def _substitutes_in(self, batch: Batch, indices: Indices) -> NDArray[np.bool_]:
        episodes, steps = self._starts.locate(indices)
        moved = batch["episode_index"].numpy() != self._sources.position[episodes]
        if "store_index" in batch:
            moved |= batch["store_index"].numpy() != self._sources.store_of[episodes]
        return np.asarray(moved | (batch["step"].numpy() != steps))

    def _sound_substitute(self, reader: WindowReader, index: int) -> int:
        """The index itself, if its window can be read."""
        for attempt in range(_MOST_SUBSTITUTES):
            candidate = int(keys_of(index, attempt)[0] % len(self._starts)) if attempt else index
            episodes, steps = self._starts.locate(np.array([candidate]))
            try:
                reader.read(episodes, steps)
            except DamageError as error:
                if not attempt:
                    failure = DamageError(
                        f"The window at step {steps[0]} cannot be loaded. {error}"
                    )
                    self._skip_window(failure, index)
            else:
                return candidate
        raise DamageError(f"{failure} So are {_MOST_SUBSTITUTES} other windows, taken at random.")

    def _skip_episode(self, error: Exception, share: float) -> None:
        self._tally_for(error).add()
        _require_few(error, share)

    def _skip_window(self, error: Exception, index: int) -> None:
        tally = self._tally_for(error)
        tally.add(index)
        _require_few(error, tally.distinct / len(self._starts))

    def _tally_for(self, error: Exception) -> Tally:
        if self._skipped is None:
            raise DamageError(f"{error} To train on without it, give on_damage='skip'.") from None
        return self._skipped


def _require_few(error: Exception, share: float) -> None:
    if share > _MOST_SKIPPED:
        raise DamageError(
            f"{error} More than {_MOST_SKIPPED:.0%} of the dataset has now been skipped, which is "
            "too much to train on without. `demoreel check` names the damaged episodes: repair or "
            "drop them."
        ) from None


def _with_idle(stores: Sequence[Store], action: Any) -> Spec:
    """The stores' actions are alike, so one that knows the idle action knows it for all."""
    specs = [store.spec.with_idle_action(action) for store in stores]
    return next((spec for spec in specs if spec.idle_controls is not None), specs[0])
