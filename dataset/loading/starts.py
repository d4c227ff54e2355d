"""Which step each of a dataset's windows starts at."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.fetching import fetched
from demoreel.dataset.loading.sources import Indices, Sources
from demoreel.dataset.loading.steps import Steps
from demoreel.schemas.arguments import names_in
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError, choices
from demoreel.schemas.places import STEPS
from demoreel.schemas.spec import Spec
from demoreel.schemas.stretches import Stretch, recorded_spans

Around = str | Sequence[str] | Callable[[Any], object] | None
Within = Sequence[Stretch] | None
Skip = str | Iterable[str] | None
Filter = Callable[[Episode, int], NDArray[np.bool_]]  # Of an episode and its stride.
OnDamage = Callable[[Exception, float], None]  # Also given the share of the steps lost so far.

_MOST_WINDOWS = 2**53


class Starts:
    """Maps each window's index to its episode and step, by runs of consecutive steps.

    With no filter, each episode is one run and no shard is read. A store's weight repeats its
    steps, so that any sampler draws from the stores in proportion.
    """

    def __init__(
        self,
        sources: Sources,
        filters: Sequence[Mapping[str, Filter]],
        on_damage: OnDamage,
    ) -> None:
        """`filters` has a mapping of filters for each store."""
        self.is_every_step = not any(filters)
        if any(filters):
            self._episodes, self._firsts, counts = _scan(sources, filters, on_damage)
        else:
            self._episodes, counts = np.arange(len(sources)), sources.length
            self._firsts = np.zeros(len(sources), np.int64)
        self._ends = np.concatenate([[0], counts.cumsum()])
        of_run = sources.store_of[self._episodes]
        self._store_firsts = self._ends[of_run.searchsorted(np.arange(len(sources.stores) + 1))]
        self._distinct = windows = np.diff(self._store_firsts)
        if sources.shares is not None:
            total = (windows / sources.shares).max()
            if total > _MOST_WINDOWS:
                raise InputError("The stores' weights are too far apart. Bring them closer.")
            windows = np.maximum(np.rint(total * sources.shares).astype(np.int64), windows)
        self.repeats = windows / self._distinct  # For each store.
        self._blocks = np.concatenate([[0], windows.cumsum()])

    def __len__(self) -> int:
        return int(self._blocks[-1])

    def of_store(self, number: int) -> range:
        """Return the indices of one store's windows."""
        return range(*self._blocks[number : number + 2])

    def locate(self, indices: Indices) -> tuple[Indices, Indices]:
        """Return the episode and the step of each window."""
        if self._blocks[-1] != self._ends[-1]:
            store = self._blocks.searchsorted(indices, "right") - 1
            laps, within = np.divmod(indices - self._blocks[store], self._distinct[store])
            # The last lap is a part of one, spread evenly over the store.
            whole_laps, rest = np.divmod(np.diff(self._blocks)[store], self._distinct[store])
            spread = (within / np.maximum(rest, 1) * self._distinct[store]).astype(np.int64)
            indices = self._store_firsts[store] + np.where(laps < whole_laps, within, spread)
        run = self._ends.searchsorted(indices, "right") - 1
        return self._episodes[run], self._firsts[run] + indices - self._ends[run]

    def index_of(self, stores: Indices, episodes: Indices, steps: Indices) -> Indices:
        """Undo `locate`. This works only if every step starts a window."""
        within = self._ends[episodes] - self._store_firsts[stores] + steps
        return np.asarray(self._blocks[stores] + within)

    @cached_property
    def fingerprint(self) -> int:
        arrays = (self._episodes, self._firsts, self._ends, self._blocks)
        return zlib.crc32(np.concatenate(arrays).astype("<i8").tobytes())


def filters_for(
    around: Around, within: Within, skip: Skip, steps: Steps, spec: Spec
) -> dict[str, Filter]:
    """Return the filters, each under the name that an error uses if it leaves no step."""
    skips: dict[str, Filter] = {
        "idle": lambda episode, stride: ~_idle(episode, stride, steps, spec),
        "unlabelled": lambda episode, stride: steps.named(episode, "label_mask", stride),
    }
    filters: dict[str, Filter] = {}
    if within is not None:
        filters["within"] = partial(_within, recorded_spans(within))
    if around is not None:
        filters[f"around={getattr(around, '__name__', around)!r}"] = _Events(around)
    for name in () if skip is None else names_in("skip", skip, "idle"):
        if name not in skips:
            raise InputError(f"There are no {name!r} steps to skip. {choices(name, skips)}")
        if name == "idle" and spec.idle_controls is None:
            raise InputError(
                "skip='idle' needs to know which action does nothing, and this store's env has not "
                "said. If it has such an action, give that as idle_action=."
            )
        filters[f"skip={name!r}"] = skips[name]
    return filters


def _scan(
    sources: Sources, each: Sequence[Mapping[str, Filter]], on_damage: OnDamage
) -> tuple[Indices, Indices, Indices]:
    runs, lost = [], 0
    for at, (store, filters) in enumerate(zip(sources.stores, each, strict=True)):
        left = np.zeros(len(filters), np.int64)  # After each filter.
        numbers = np.flatnonzero(sources.store_of == at).tolist()
        episodes = fetched(map(sources.episode, numbers), [STEPS])
        for number, episode in zip(numbers, episodes, strict=True):
            try:
                kept = _kept(sources, filters, number, episode)
            except DamageError as error:
                lost += len(episode)
                on_damage(error, lost / sources.length.sum())
                continue
            left += kept.sum(axis=1)
            first, stop = (
                np.flatnonzero(np.diff(kept[-1], prepend=False, append=False)).reshape(-1, 2).T
            )
            runs.append(np.stack([np.full_like(first, number), first, stop - first]))
        if not left[-1]:
            emptied = int((left == 0).argmax())
            name, culprit = list(filters.items())[emptied]
            before = left[emptied - 1] if emptied else store.lengths.sum()
            remedy = culprit.remedy() if isinstance(culprit, _Events) else "Leave it out."
            raise InputError(f"{name} kept none of the {before:,} steps in {store.path}. {remedy}")
    owners, firsts, counts = np.concatenate(runs, axis=1)
    return owners, firsts, counts


def _kept(
    sources: Sources, filters: Mapping[str, Filter], number: int, fetched_early: Episode
) -> NDArray[np.bool_]:
    """Return the steps that are left after each filter in turn."""

    def apply(episode: Episode) -> NDArray[np.bool_]:
        stride = int(sources.stride[number])
        return np.logical_and.accumulate([keep(episode, stride) for keep in filters.values()])

    try:
        return apply(fetched_early)
    except DamageError:
        return sources.following(lambda: apply(sources.episode(number)))


def _within(
    spans: Mapping[str, list[tuple[int, int]]], episode: Episode, stride: int
) -> NDArray[np.bool_]:
    recorded = np.zeros(episode.recorded_length, bool)
    for start, stop in spans.get(episode.id, ()):
        recorded[start:stop] = True
    return recorded[episode.offset : episode.offset + len(episode)]


def _idle(episode: Episode, stride: int, steps: Steps, spec: Spec) -> NDArray[np.bool_]:
    """Find the idle steps, by the label where there is one, and otherwise by what was executed."""
    if episode.lacks_actions and not episode.labelling_model:
        return np.zeros(len(episode), bool)
    labelled, parts = steps.named(episode, "label_mask", stride), []
    for leaf in spec.control_leaves:
        done = steps.named(episode, leaf.column("executed_controls"), stride).copy()
        done[labelled] = steps.named(episode, leaf.column("label_controls"), stride)[labelled]
        parts.append(done)
    idle = spec.at_rest(parts)
    if spec.kept_codec:  # Some of those do much with the controls at rest.
        done = steps.named(episode, "executed_actions", stride)
        idle &= np.where(labelled, steps.named(episode, "label_actions", stride), done) == 0
    return np.asarray(idle & labelled) if episode.lacks_actions else idle


class _Events:
    """A filter for the steps that have an event of the given types, or that a function accepts."""

    def __init__(self, around: Any) -> None:
        self._accepts = around if callable(around) else None
        self._types = [] if callable(around) else names_in("around", around, "inventory_increased")
        self._seen: set[str] = set()

    def __call__(self, episode: Episode, stride: int) -> NDArray[np.bool_]:
        return np.array([any(self._matches(events)) for events in episode["events"]], bool)

    def remedy(self) -> str:
        if not self._seen:
            return "Its episodes have no events: an env gives them as a list in info['events']."
        return choices(self._types[0] if self._types else "", sorted(self._seen))

    def _matches(self, events: Any) -> Iterator[object]:
        for event in events if isinstance(events, list | tuple) else [events] if events else []:
            kind = str(event.get("type") if isinstance(event, Mapping) else event)
            if len(self._seen) < 1000:
                self._seen.add(kind)
            yield self._accepts(event) if self._accepts else kind in self._types
