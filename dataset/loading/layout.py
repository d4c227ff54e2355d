"""What a sample holds: its keys, their offsets, and the shape of each."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np

from demoreel.dataset.frames.grids import is_grid, pictures_in
from demoreel.dataset.loading.goals import Goal
from demoreel.dataset.loading.resizing import Resized, Sizes, resized_columns
from demoreel.dataset.loading.texts import EPISODE_ID, INSTRUCTION, TASK
from demoreel.dataset.store import Store
from demoreel.schemas.arguments import is_integer, names_in
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import INFO
from demoreel.schemas.errors import InputError, LackingError, UnknownKeyError, choices, some_of
from demoreel.schemas.masks import ACTION_MASK
from demoreel.schemas.naming import in_order_of, orders_between
from demoreel.schemas.spec import CodecChoice, Spec

MOST_OFFSETS = 100_000
_SEARCHED = 200  # Episodes of each store, for a key of their infos.
WEIGHT = Column("weight", "float32")

Offsets = int | Sequence[int]
Keys = str | Sequence[str] | Mapping[str, Offsets] | None


@dataclass(frozen=True)
class Span:
    """Keys that are read at the same offsets."""

    offsets: tuple[int, ...]
    columns: tuple[Column, ...]
    masks: Mapping[str, tuple[Column, ...]]  # By name, the keys that each mask answers for.
    goal: Goal | None = None  # If there is one, the offsets count from the step that it draws.

    def key(self, column: Column) -> str:
        """Return a column's name in a sample."""
        return f"goal_{column.name}" if self.goal else column.name


@dataclass(frozen=True)
class SampleLayout:
    spec: Spec  # The first store's, with the action codec that was asked for.
    spans: tuple[Span, ...]
    facts: tuple[str, ...] = ()  # The keys that have one value for a whole episode.

    @property
    def leading(self) -> range:
        """The offsets that consecutive windows must tile: the labels', or else the longest."""
        spans = [span for span in self.spans if not span.goal] or self.spans
        labelled = [s for s in spans if any(c.stream == "label" for c in s.columns)]
        return max((range(min(s.offsets), max(s.offsets) + 1) for s in labelled or spans), key=len)

    @property
    def columns(self) -> list[Column]:
        return list(dict.fromkeys(column for span in self.spans for column in span.columns))

    @property
    def windows(self) -> dict[str, tuple[int, ...]]:
        """The offsets of each key."""
        found = {span.key(column): span.offsets for span in self.spans for column in span.columns}
        return found | dict.fromkeys(self.facts, ())

    @property
    def masks(self) -> dict[str, tuple[Column, ...]]:
        return {name: keys for span in self.spans for name, keys in span.masks.items()}

    def retyped(self, served: Callable[[Column], Column]) -> "SampleLayout":
        spans = (replace(span, columns=tuple(map(served, span.columns))) for span in self.spans)
        return replace(self, spans=tuple(spans))


@dataclass(frozen=True)
class LayoutOptions:
    """The arguments of a dataset that decide its layout."""

    window: Offsets
    keys: Keys
    action_codec: CodecChoice
    resize: Sizes
    goal: Goal | None
    is_weighted: bool
    is_centred: bool
    masks_each_key: bool = False

    def for_store(self, spec: Spec, others: Sequence[Spec]) -> Self:
        """Leave out the keys that only other stores have. Unknown keys stay, to be refused."""
        lacking = {name for other in others for name in other.columns} - spec.columns.keys()
        keys, resize, goal = self.keys, self.resize, self.goal
        if isinstance(keys, Mapping):
            keys = {name: offsets for name, offsets in keys.items() if name not in lacking}
        elif keys is not None:
            keys = [name for name in names_in("keys", keys, "obs_rgb") if name not in lacking]
        goal = goal and replace(goal, keys=[name for name in goal.keys if name not in lacking])
        if isinstance(resize, Mapping):
            resize = {name: size for name, size in resize.items() if name not in lacking}
        elif not pictures_in(spec) & {*(spec.columns if keys is None else keys), *_keys_of(goal)}:
            resize = None
        return replace(self, keys=keys, resize=resize, goal=goal, masks_each_key=True)


def lay_out(stores: Sequence[Store], spec: Spec, request: LayoutOptions) -> SampleLayout:
    """Work out a sample's layout. `spec` is the first store's, with vectors in serving order."""
    spec, keys, goal = spec.with_codecs(request.action_codec), request.keys, request.goal
    shared = _offsets("window", request.window, request.is_centred)
    listed = keys.items() if isinstance(keys, Mapping) else ()
    own = {k: _offsets(f"keys[{k!r}]", v, request.is_centred) for k, v in listed}
    given = _usual_keys(stores, spec) if keys is None else keys
    names = list(dict.fromkeys(names_in("keys", given, "label_actions")))
    facts = tuple(n for n in names if n in (TASK, EPISODE_ID) and n not in spec.columns)
    names = [name for name in names if name not in facts]
    found = _columns_named(stores, spec, list(dict.fromkeys([*names, *_keys_of(goal)])), request)
    columns = [column for column in found.values() if column.name in names and column != WEIGHT]
    if request.is_weighted:
        columns.append(WEIGHT)
        of_labels = [own[c.name] for c in columns if c.stream == "label" and c.name in own]
        if of_labels:
            own.setdefault(WEIGHT.name, of_labels[0])
    # With a window for each key, one `mask` could broadcast over another key's padding.
    is_apart = bool(own) or request.masks_each_key
    by_offsets: dict[tuple[int, ...], tuple[Column, ...]] = {} if is_apart else {shared: ()}
    for column in columns:
        offsets = own.get(column.name, shared)
        by_offsets[offsets] = (*by_offsets.get(offsets, ()), column)
    spans = [
        Span(offsets, read, {f"mask_{c.name}": (c,) for c in read} if is_apart else {"mask": read})
        for offsets, read in by_offsets.items()
    ]
    if goal:
        spans.append(_goal_span(goal, tuple(found[name] for name in goal.keys)))
    return SampleLayout(spec, tuple(spans), facts)


def _usual_keys(stores: Sequence[Store], spec: Spec) -> list[str]:
    labels = [c for c in spec.columns.values() if c.stream == "label" and spec.control_leaves]
    keys = [column.name for column in (*spec.with_role("observation"), *labels)]
    return keys + [ACTION_MASK] * all(store.spec.has_action_mask for store in stores)


def _keys_of(goal: Goal | None) -> Sequence[str]:
    return goal.keys if goal else ()


def _goal_span(goal: Goal, columns: tuple[Column, ...]) -> Span:
    for column in (column for column in columns if not column.per_observation):
        raise InputError(f"A goal is an observation, and {column.name} is not. Give one that is.")
    return Span(goal._offsets, columns, {f"mask_goal_{c.name}": (c,) for c in columns}, goal)


def _columns_named(
    stores: Sequence[Store], spec: Spec, names: list[str], request: LayoutOptions
) -> dict[str, Column]:
    if not request.is_weighted and WEIGHT.name in set(names) - spec.columns.keys():
        raise InputError("The key 'weight' needs weights=demoreel.StepWeights(...).")
    made = {name: _in_info(stores, name) for name in names if name.startswith(INFO)}
    made |= {WEIGHT.name: WEIGHT} if request.is_weighted else {}
    made |= {} if INSTRUCTION.name in spec.columns else {INSTRUCTION.name: INSTRUCTION}
    stored = [name for name in names if name not in made]
    columns = _agreed_columns(stores, spec, stored, request.action_codec, request.resize)
    require_layers(stores, [column.name for column in columns if column.role == "layer"])
    return {column.name: column for column in columns} | {n: made[n] for n in names if n in made}


def require_layers(stores: Sequence[Store], names: Sequence[str]) -> None:
    for store, name in product(stores, names):
        if lacking := store._lacking(name):
            raise LackingError(
                f"In {store.path}, these episodes lack {name}: {some_of(lacking)}. Run `annotate` "
                "again, which does only those, or keep the rest with "
                f'store.where("{name!r} in layers").'
            )


def _in_info(stores: Sequence[Store], name: str) -> Column:
    """Describe a number in the infos as a column, by the first episode that has it."""
    for episode in (episode for store in stores for episode in store[:_SEARCHED]):
        if not np.isnan(numbers := episode[name]).all():
            return Column(name, "float64", numbers.shape[1:], True, "info")
    infos = stores[0][0].array("info", -1)[0]
    known = [f"{INFO}{key}" for key in infos] if isinstance(infos, dict) else []
    raise UnknownKeyError(
        f"None of the first {_SEARCHED} episodes has numbers under {name!r}. "
        + (choices(name, known) if known else "They have no infos.")
    )


def _offsets(name: str, given: Any, centred: bool) -> tuple[int, ...]:
    offsets = given.tolist() if isinstance(given, np.ndarray | np.integer) else given
    if is_integer(offsets) and offsets <= MOST_OFFSETS:
        first = -(offsets // 2) if centred else 0
        offsets = range(first, first + offsets)
    if not isinstance(offsets, Collection) or not (
        0 < len(offsets) <= MOST_OFFSETS and all(is_integer(n) and abs(n) < 2**31 for n in offsets)
    ):
        raise InputError(
            f"{name} is a number of steps, 1 or more, or offsets such as range(-3, 1), and at "
            f"most {MOST_OFFSETS:,} of them. It is not {given!r}."
        )
    return tuple(map(int, offsets))


def _agreed_columns(
    stores: Sequence[Store], first: Spec, names: list[str], action_codec: CodecChoice, resize: Sizes
) -> list[Column]:
    columns = _columns(first, names, resize)
    for store in stores[1:]:
        if mismatch := _mismatch(first, store.spec, columns, action_codec, resize):
            raise InputError(f"{store.path} cannot be mixed with {stores[0].path}: {mismatch}.")
    return columns


def _mismatch(
    first: Spec, other: Spec, columns: list[Column], action_codec: CodecChoice, resize: Sizes
) -> str | None:
    """Say why two stores cannot be mixed and what to do, or return None if they can."""
    names, is_reordered = [column.name for column in columns], _has_other_order(other, first)
    other = in_order_of(other, first)
    observed = {column.name for spec in (first, other) for column in spec.observed}
    if found := first.differences(other, observed):
        return f"{'; '.join(found)}. Their actions must be alike, unless you give mix='padded'"
    other = other.with_codecs(action_codec)
    if any(column.role == "actions" for column in columns) and not is_reordered:
        for ours, theirs in zip(first.action_codecs, other.action_codecs, strict=True):
            if ours != theirs:
                return (
                    f"the action codec is {theirs!r}, not {ours!r}. Choose one with action_codec="
                )
    # Observations that are not asked for may differ, and so may the sizes of resized ones.
    for column in columns:
        is_excused = isinstance(column, Resized) and column.name in other.columns
        found = [] if is_excused else first.differences(other, observed - {column.name})
        if found:
            remedy = ", or give resize= if only its size differs" if is_grid(column) else ""
            return f"{found[0]}. Leave it out of keys{remedy}"
    for a, b in zip(columns, _columns(other, names, resize), strict=True):
        if (a.type, a.shape, a.per_observation) != (b.type, b.shape, b.per_observation):
            return f"{b.name} is {b.type} {b.shape}, not {a.type} {a.shape}. Leave it out of keys"
    return None


def _has_other_order(spec: Spec, like: Spec) -> bool:
    """Return whether a store's controls are in another order, so its actions need encoding anew."""
    return any(spec.columns[name].role == "controls" for name in orders_between(spec, like))


def _columns(spec: Spec, names: list[str], resize: Sizes) -> list[Column]:
    columns = [spec.column(name) for name in names]
    for column in columns:
        if column.type == "json":
            raise InputError(
                f"{column.name!r} holds objects of any shape, which cannot be batched. "
                f"Read it with store[i][{column.name!r}]."
            )
    return resized_columns(spec, columns, resize)
