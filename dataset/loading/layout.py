"""What a sample holds: its keys, their offsets, and the shape of each."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from demoreel.dataset.loading.pictures import is_grid
from demoreel.dataset.loading.resizing import Resized, Sizes, resized_columns
from demoreel.dataset.store import Store
from demoreel.schemas.arguments import is_integer, names_in
from demoreel.schemas.columns import Column
from demoreel.schemas.errors import InputError
from demoreel.schemas.masks import ACTION_MASK
from demoreel.schemas.spec import CodecChoice, Spec

MOST_OFFSETS = 100_000
WEIGHT = Column("weight", "float32")

Offsets = int | Sequence[int]
Keys = str | Sequence[str] | Mapping[str, Offsets] | None


@dataclass(frozen=True)
class Span:
    """Keys that are read at the same offsets."""

    offsets: tuple[int, ...]
    columns: tuple[Column, ...]
    masks: Mapping[str, tuple[Column, ...]]  # By name, the keys that each mask answers for.


@dataclass(frozen=True)
class Layout:
    spec: Spec  # The first store's, with the action codec that was asked for.
    spans: tuple[Span, ...]

    @property
    def leading(self) -> range:
        """The offsets that consecutive windows must tile: the labels', or else the longest."""
        spans = self.spans
        labelled = [s for s in spans if any(c.name.startswith("label_") for c in s.columns)]
        return max((range(min(s.offsets), max(s.offsets) + 1) for s in labelled or spans), key=len)

    @property
    def columns(self) -> list[Column]:
        return [column for span in self.spans for column in span.columns]

    def retyped(self, served: Callable[[Column], Column]) -> "Layout":
        spans = (replace(span, columns=tuple(map(served, span.columns))) for span in self.spans)
        return replace(self, spans=tuple(spans))


def lay_out(
    stores: Sequence[Store],
    window: Offsets,
    keys: Keys,
    action_codec: CodecChoice,
    resize: Sizes,
    *,
    weighted: bool,
    centred: bool,
) -> Layout:
    spec = stores[0].spec.with_codecs(action_codec)
    shared = _offsets("window", window, centred)
    own = (
        {k: _offsets(f"keys[{k!r}]", v, centred) for k, v in keys.items()}
        if isinstance(keys, Mapping)
        else {}
    )
    if keys is None:
        keys = [key for key in spec.columns if key.split("_")[0] in ("obs", "label")]
        keys += [ACTION_MASK] if all(store.spec.has_action_mask for store in stores) else []
    names = dict.fromkeys(names_in("keys", keys, "label_actions"))
    columns = _agreed_columns(stores, [n for n in names if n != WEIGHT.name], action_codec, resize)
    if weighted:
        columns.append(WEIGHT)
        labels = [offsets for name, offsets in own.items() if name.startswith("label_")]
        if labels:
            own.setdefault(WEIGHT.name, labels[0])
    elif WEIGHT.name in names:
        raise InputError("The key 'weight' needs weights=demoreel.StepWeights(...).")
    by_offsets: dict[tuple[int, ...], tuple[Column, ...]] = {} if own else {shared: ()}
    for column in columns:
        offsets = own.get(column.name, shared)
        by_offsets[offsets] = (*by_offsets.get(offsets, ()), column)
    # With a window for each key, one `mask` could broadcast over another key's padding.
    spans = (
        Span(offsets, read, {f"mask_{c.name}": (c,) for c in read} if own else {"mask": read})
        for offsets, read in by_offsets.items()
    )
    return Layout(spec, tuple(spans))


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
    stores: Sequence[Store], names: list[str], action_codec: CodecChoice, resize: Sizes
) -> list[Column]:
    first = stores[0].spec.with_codecs(action_codec)
    columns = _columns(first, names, resize)
    for store in stores[1:]:
        if mismatch := _mismatch(first, store.spec, columns, action_codec, resize):
            raise InputError(f"{store.path} cannot be mixed with {stores[0].path}: {mismatch}.")
    return columns


def _mismatch(
    first: Spec, other: Spec, columns: list[Column], action_codec: CodecChoice, resize: Sizes
) -> str | None:
    """The cause, and the remedy that works for it."""
    names = [column.name for column in columns]
    observed = {column.name for spec in (first, other) for column in spec.observed}
    if found := first.differences(other, observed):
        return f"{'; '.join(found)}. Their actions must be alike, so make a dataset of each"
    other = other.with_codecs(action_codec)
    if any("_actions" in name for name in names):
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
        if a != b:
            return f"{b.name} is {b.type} {b.shape}, not {a.type} {a.shape}. Leave it out of keys"
    return None


def _columns(spec: Spec, names: list[str], resize: Sizes) -> list[Column]:
    columns = [spec.column(name) for name in names]
    for column in columns:
        if column.type == "json":
            raise InputError(
                f"{column.name!r} holds objects of any shape, which cannot be batched. "
                f"Read it with store[i][{column.name!r}]."
            )
    return resized_columns(spec, columns, resize)
