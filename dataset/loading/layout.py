"""What a sample holds: its keys, their offsets, and the shape of each."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from demoreel.dataset.loading.resizing import Sizes, resized_columns
from demoreel.dataset.loading.sources import is_whole
from demoreel.dataset.store import Store
from demoreel.schemas.columns import Column
from demoreel.schemas.errors import InputError
from demoreel.schemas.spec import CodecChoice, Spec

MOST_OFFSETS = 100_000
WEIGHT = Column("weight", "float32")

Offsets = int | Sequence[int]
Keys = str | Sequence[str] | Mapping[str, Offsets] | None


@dataclass(frozen=True)
class Span:
    """Keys that are read at the same offsets, and the names of the mask that they share."""

    offsets: tuple[int, ...]
    has_last_row: bool  # Whether an episode's final observation counts as inside it.
    columns: tuple[Column, ...]
    masks: tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    spec: Spec  # The first store's, with the action codec that was asked for.
    spans: tuple[Span, ...]

    @property
    def reach(self) -> int:
        """How far apart windows must start to follow on: by the labels', or else the longest."""
        spans = [span for span in self.spans if span.columns] or list(self.spans)
        labelled = [s for s in spans if any(c.name.startswith("label_") for c in s.columns)]
        return max(max(span.offsets) - min(span.offsets) + 1 for span in labelled or spans)

    @property
    def columns(self) -> list[Column]:
        return [column for span in self.spans for column in span.columns]


def lay_out(
    stores: Sequence[Store],
    window: Offsets,
    keys: Keys,
    action_codec: CodecChoice,
    resize: Sizes,
    weighted: bool,
) -> Layout:
    spec = stores[0].spec.with_codecs(action_codec)
    shared = _offsets("window", window)
    own = (
        {k: _offsets(f"keys[{k!r}]", v) for k, v in keys.items()}
        if isinstance(keys, Mapping)
        else {}
    )
    if keys is None:
        keys = [key for key in spec.columns if key.split("_")[0] in ("obs", "label")]
    names = dict.fromkeys([keys] if isinstance(keys, str) else keys)
    columns = _agreed_columns(stores, [n for n in names if n != WEIGHT.name], action_codec, resize)
    if weighted:
        columns.append(WEIGHT)
        labels = [offsets for name, offsets in own.items() if name.startswith("label_")]
        if labels:
            own.setdefault(WEIGHT.name, labels[0])
    elif WEIGHT.name in names:
        raise InputError("The key 'weight' needs weights=demoreel.StepWeights(...).")
    spans = {(shared, False): Span(shared, False, (), ("mask",))}
    for column in columns:
        has_own = column.name in own
        kind = (own[column.name], column.per_observation) if has_own else (shared, False)
        span = spans.get(kind, Span(*kind, (), ()))
        masks = (f"mask_{column.name}",) if has_own else ()
        spans[kind] = replace(span, columns=(*span.columns, column), masks=span.masks + masks)
    return Layout(spec, tuple(spans.values()))


def _offsets(name: str, given: Any) -> tuple[int, ...]:
    offsets = range(given) if is_whole(given) else given
    if not (isinstance(offsets, Collection)) or not (
        0 < len(offsets) <= MOST_OFFSETS and all(is_whole(n) and abs(n) < 2**31 for n in offsets)
    ):
        raise InputError(
            f"{name} is a number of steps, 1 or more, or offsets such as range(-3, 1), and at "
            f"most {MOST_OFFSETS:,} of them. It is not {given!r}."
        )
    return tuple(map(int, offsets))


def _agreed_columns(
    stores: Sequence[Store], names: list[str], action_codec: CodecChoice, resize: Sizes
) -> list[Column]:
    first = stores[0]
    columns = _columns(first.spec.with_codecs(action_codec), names, resize)
    resized = {c.name for c in columns if c.is_frame} if resize else set()
    for store in stores[1:]:
        # Observations that are not asked for may differ, and so may the sizes of resized ones.
        ignored = {c.name for spec in (first.spec, store.spec) for c in spec.observed} - set(names)
        found = first.spec.differences(store.spec, ignored | resized)
        remedy = "Leave out the keys that differ, or give resize= for images"
        if not found:
            spec = store.spec.with_codecs(action_codec)
            pairs = zip(columns, _columns(spec, names, resize), strict=True)
            found = [
                f"{b.name} is {b.type} {b.shape}, not {a.type} {a.shape}"
                for a, b in pairs
                if a != b
            ]
            codecs = first.spec.with_codecs(action_codec).action_codecs
            if spec.action_codecs != codecs and any("_actions" in name for name in names):
                found = [f"the action codec is {spec.action_codecs[0]!r}, not {codecs[0]!r}"]
                remedy = "Choose one with action_codec="
        if found:
            raise InputError(
                f"{store.path} cannot be mixed with {first.path}: {'; '.join(found)}. {remedy}."
            )
    return columns


def _columns(spec: Spec, names: list[str], resize: Sizes) -> list[Column]:
    columns = [spec.column(name) for name in names]
    for column in columns:
        if column.type == "json":
            raise InputError(
                f"{column.name!r} holds objects of any shape, which cannot be batched. "
                f"Read it with store[i][{column.name!r}]."
            )
    return resized_columns(spec, columns, resize)
