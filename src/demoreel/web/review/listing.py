"""The table of episodes: filtered, sorted, and served a few rows at a time."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from cachetools import LRUCache
from numpy.typing import NDArray

from demoreel.dataset.curation.curator import KEEP
from demoreel.dataset.filters import fact_names, is_json
from demoreel.dataset.format.tables import EPISODE_FIELDS, JSON_FIELDS
from demoreel.dataset.store import Store
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.layers import MODEL_CONTROLS
from demoreel.schemas.plain import from_plain
from demoreel.schemas.rates import USUAL_RATE
from demoreel.schemas.spec import Spec
from demoreel.web.review.questions import Rows, Selection
from demoreel.web.review.wording import clipped, show

FACTS = [field.name for field in EPISODE_FIELDS]

_IN_A_ROW = ["id", "length", "offset", "dropped", "success", "end_reason", "mode", "round", "tags"]
_IN_A_ROW += ["started_at", "policy", "expert", "human", "parent_id", "trimmed_end"]
_IN_A_ROW += ["parent_step", "imported_from"]
_SHOWN_APART = ["id", "length", "task", "tags", "note", "captions", "success", "started_at"]
_SHOWN_APART += ["offset", "trimmed_end", "parent_step"]
_ALSO_LISTED = ("env_id", "end_reason", "parent_id")


class Listings:
    """Serves the table's rows. It caches recent listings, since each scroll asks for one again."""

    def __init__(self) -> None:
        self._selected: LRUCache[Any, NDArray[np.intp]] = LRUCache(8)
        self._orders: LRUCache[Any, NDArray[np.intp]] = LRUCache(8)

    def rows(self, everything: Store, asked: Rows) -> dict[str, Any]:
        chosen = (everything._catalog.rereads, everything.version, asked.selection)
        if chosen not in self._selected:
            self._selected[chosen] = selected(everything, asked.selection)._rows
        ordered = (*chosen, asked.sort, asked.descending)
        if ordered not in self._orders:
            self._orders[ordered] = _sorted(everything, self._selected[chosen], asked)
        order, catalog = self._orders[ordered], everything._catalog
        sought = None if asked.find is None else catalog.find(asked.find)
        found = [] if sought is None else np.flatnonzero(order == sought).tolist()
        wanted = order[asked.start : asked.start + asked.count]
        rows = _rows(everything, wanted)
        if asked.sort and asked.sort not in (*_IN_A_ROW, "seed", "task", "note"):
            shown = everything._over(catalog, np.sort(wanted))
            values = dict(zip(shown.ids, shown.facts(asked.sort), strict=True))
            for row in rows:
                value = values[row["id"]]
                row["sorted_by"] = f"{asked.sort} {'-' if value is None else show(value, 200)}"
        return {
            "version": everything.version,
            "total": len(order),
            "dropped": int(_are_dropped(everything)[order].sum()),
            "found": found[0] if found else None,
            "rows": rows,
        }


def selected(everything: Store, selection: Selection) -> Store:
    """Select the episodes that the table lists.

    As with `--where`, a filter leaves out dropped episodes unless the user asks for them. Episodes
    that gc has deleted are never listed, since there is nothing left to look at.
    """
    dropped, removed = _are_dropped(everything), everything._catalog.removed
    readable = dropped.copy()
    if removed:
        shards = everything._catalog.column("shard", np.flatnonzero(dropped)).to_pylist()
        readable[dropped] = [shard not in removed for shard in shards]
    where = selection.where.strip()
    wanted = readable if selection.show == "dropped" else ~dropped
    if selection.show in ("kept", "unjudged"):
        wanted &= _are_kept(everything) == (selection.show == "kept")
    elif selection.show == "all" and not where:
        wanted |= readable
    shown = everything._view(wanted, "the selection")
    return shown.where(where) if where else shown


def facts_of(
    episode: Episode, dropped: bool, deleted: bool, parents_offset: int | None
) -> dict[str, Any]:
    """Gather an episode's facts. Steps are counted as in the player and in `demoreel branch`."""
    record = episode.record
    knows_step = record.parent_step is not None and parents_offset is not None
    known = [(name, getattr(record, name)) for name in FACTS if name not in _SHOWN_APART]
    added = [
        (n, show(getattr(episode, n))) for n, it in episode.layers.items() if not it.recipe.type
    ]
    return {name: getattr(record, name) for name in (*_SHOWN_APART, *_ALSO_LISTED)} | {
        "parent_step": (record.parent_step or 0) - (parents_offset or 0) if knows_step else None,
        "trimmed_start": record.offset - record._first_own_step,
        "dropped": dropped,
        "deleted": deleted,
        "observations": record.observation_count,
        "rate": record.fps or USUAL_RATE,
        "is_timed": record.fps is not None,
        "computed": [(name, layer.recipe.at) for name, layer in episode.layers.items()],
        "others": [("model-labelled by", show(name)) for name in [episode.labelling_model] if name]
        + added
        + [
            (name, show(from_plain(value) if name in JSON_FIELDS else value))
            for name, value in known
            if value or (value == 0 and value is not False)
        ],
    }


def _are_dropped(store: Store) -> NDArray[np.bool_]:
    return np.asarray(store._fact("dropped").to_numpy())


def _are_kept(store: Store) -> NDArray[np.bool_]:
    tags, kept = store._fact("tags").combine_chunks(), np.zeros(len(store), bool)
    kept[pc.list_parent_indices(tags).filter(pc.equal(tags.flatten(), KEEP)).to_numpy()] = True
    return kept


def _sorted(everything: Store, rows: NDArray[np.intp], asked: Rows) -> NDArray[np.intp]:
    """Sort the rows. Ties stay in commit order, and unknown values always come last."""
    if asked.sort is None:
        return rows[::-1] if asked.descending else rows
    shown = everything._over(everything._catalog, rows)
    if asked.sort not in (known := sortable_facts(everything.spec)):
        raise InputError(f"Cannot sort by {asked.sort!r}. {choices(asked.sort, known)}")
    keys = _in_order(shown.facts(asked.sort)) if is_json(asked.sort) else shown._fact(asked.sort)
    if pa.types.is_list(keys.type):
        of_text = pa.types.is_string(keys.type.value_type)
        lengths = pc.list_value_length(keys)
        keys = pc.if_else(
            pc.equal(lengths, 0), None, pc.binary_join(keys, " ") if of_text else lengths
        )
    direction = "descending" if asked.descending else "ascending"
    return np.asarray(rows[pc.array_sort_indices(keys, direction).to_numpy()])


def sortable_facts(spec: Spec) -> list[str]:
    return [name for name in fact_names(spec) if name not in JSON_FIELDS]


def _in_order(values: list[Any]) -> Any:
    """Make sort keys for a fact that `annotate` has added: numbers if possible, or else text."""
    are_numbers = all(isinstance(value, int | float | None) for value in values)
    form = float if are_numbers else show
    return pa.array(
        [None if v is None else form(v) for v in values],
        pa.float64() if are_numbers else pa.string(),
    )


def _rows(everything: Store, rows: NDArray[np.intp]) -> list[dict[str, Any]]:
    """Build the table's rows. A row's number is the episode's position, as in `demoreel ls`."""
    # Taking rows from a table of many chunks would first copy the whole of it.
    narrow = everything._catalog.table.select([*_IN_A_ROW, "seed", "task", "note"])
    found = [narrow.slice(row, 1).to_pylist()[0] for row in rows.tolist()]
    numbers = rows - np.flatnonzero(_are_dropped(everything)).searchsorted(rows)
    has_models = MODEL_CONTROLS in everything.spec.columns
    for row, at, number in zip(found, rows.tolist(), numbers.tolist(), strict=True):
        row["model"] = everything[at].labelling_model if has_models else None
        inherited = 0 if row.pop("imported_from") else row["parent_step"] or 0
        row["is_trimmed"] = row["offset"] > inherited or row["trimmed_end"] > 0
        row["number"] = None if row["dropped"] else number
        row |= {
            k: None if row[k] is None else clipped(str(row[k]), 200)
            for k in ("seed", "task", "note")
        }
    return found
