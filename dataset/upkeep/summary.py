"""A store in a few figures."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from typing import Any

import msgspec

from demoreel.dataset.store import Store, reader_of
from demoreel.dataset.writing.recovery import waiting_journals
from demoreel.schemas.commit import FORMAT
from demoreel.schemas.episode import ending_in_words
from demoreel.schemas.errors import StoreError

_SAMPLED = 8
_TALLIED = {"modes": "mode", "end_reasons": "end_reason", "tasks": "task"}
_TALLIED |= {"rules_versions": "rules_version", "imported_from": "imported_from"}


def summarise(store: Store) -> dict[str, Any]:
    """Return what `demoreel info` shows, ready for JSON. This reads little more than the log."""

    values = store._values
    envs = Counter(zip(values("env_id"), values("env_args"), strict=True))
    outcomes = Counter(values("success"))
    humans = (f"human {name}" for name in values("human") if name)
    hidden = zip(values("offset"), values("parent_step"), values("trimmed_end"), strict=True)
    running, recoverable = waiting_journals(store.path)
    return {
        "path": str(store.path),
        "format": FORMAT,
        "version": store.version,
        "episodes": len(store),
        "dropped": len(store._catalog.rows(dropped=True)),
        "steps": int(store.lengths.sum()),
        "bytes": store._catalog.total_bytes(store._rows),
        "envs": [
            {"id": env_id, "args": msgspec.json.decode(args), "episodes": count}
            for (env_id, args), count in envs.most_common()
        ],
        **{title: _tally(values(fact)) for title, fact in _TALLIED.items()},
        "endings": _tally(map(ending_in_words, values("end_reason"), values("success"))),
        "players": _tally([*values("policy"), *values("expert"), *humans]),
        "tags": _tally(tag for tags in values("tags") for tag in tags),
        "edits": {
            "trimmed": sum(bool(start > (copied or 0) or end) for start, copied, end in hidden),
            "noted": sum(map(bool, values("note"))),
            "captioned": sum(map(bool, values("captions"))),
            "relabelled": sum(facts != "{}" for facts in values("relabelled")),
        },
        "layers": {
            recipe.name: {
                "by": recipe.by,
                "is_column": bool(recipe.type),
                "episodes": len(store) - len(store._lacking(recipe.name)),
            }
            for recipe in store.spec.layers
        },
        "rates": _tally(rate and f"{rate:g}" for rate in values("fps")),
        "successes": outcomes[True],
        "failures": outcomes[False],
        "running": len(running),
        "recoverable": len(recoverable),
        "frame_codec": str(store.spec.frames),
        "longest_group": _longest_group(store),
        "spec": msgspec.to_builtins(store.spec),
        "columns": {
            name: {"type": column.type, "shape": column.shape}
            for name, column in store.spec.columns.items()
        },
    }


def _longest_group(store: Store) -> int:
    """Estimate, from a few episodes, the most frames that must be decoded to read one."""
    longest = store.spec.frames.group
    kept = [column for column, codec in store.spec.framed.items() if codec.shares_chunks]
    for episode, column in product(store[:_SAMPLED] if kept else (), kept):
        with suppress(StoreError):  # `check` is there to name damage.
            within = reader_of(episode).addresses(column, 0, len(episode))[:, 2]
            longest = max(longest, int(within.max()) + 1)
    return longest


def _tally(values: Iterable[str | None]) -> dict[str, int]:
    return dict(Counter(filter(None, values)).most_common())
