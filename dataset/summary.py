"""A store in a few figures."""

from collections import Counter
from typing import Any

import msgspec

from demoreel.dataset.recovery import waiting_journals
from demoreel.dataset.store import Store
from demoreel.schemas.commit import FORMAT

_FACTS = ("env_id", "env_args", "success", "mode", "end_reason", "tags")


def summarise(store: Store) -> dict[str, Any]:
    """What `demoreel info` shows, ready for JSON. Only the log is read."""
    table = {name: store._fact(name) for name in _FACTS}
    envs = Counter(zip(table["env_id"].to_pylist(), table["env_args"].to_pylist(), strict=True))
    outcomes = Counter(table["success"].to_pylist())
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
        "modes": dict(Counter(table["mode"].to_pylist()).most_common()),
        "end_reasons": dict(Counter(table["end_reason"].to_pylist()).most_common()),
        "tags": dict(
            Counter(tag for tags in table["tags"].to_pylist() for tag in tags).most_common()
        ),
        "successes": outcomes[True],
        "failures": outcomes[False],
        "running": len(running),
        "recoverable": len(recoverable),
        "frame_codec": str(store.spec.frames),
        "spec": msgspec.to_builtins(store.spec),
        "columns": {
            name: {"type": column.type, "shape": column.shape}
            for name, column in store.spec.columns.items()
        },
    }
