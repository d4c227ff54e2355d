"""Turns stores and episodes into pandas tables, and into HTML for notebooks."""

import tempfile
from base64 import b64encode
from html import escape
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from demoreel.dataset.filters import fact_names
from demoreel.dataset.store import Store, reader_of
from demoreel.replay.video.writing import cameras_of, write_video
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, counted

_ROWS, _EDGE_ROWS = 10, 5
_FILMED_STEPS = 600  # The video is saved inside the notebook, so it is kept short.
_SHOWN_FACTS = ("length", "mode", "task", "seed", "end_reason", "success", "total_reward", "tags")
_SHOWN_ROLES = ("observation", "outcome", "layer")


def store_table(store: Store) -> Any:
    table = pd.DataFrame({name: _column(store.facts(name)) for name in fact_names(store.spec)})
    return table.set_index("id")


def episode_table(episode: Episode, keys: list[str] | None, stop: int | None = None) -> Any:
    stop = len(episode) if stop is None else min(stop, len(episode))
    if keys is None:
        empty = reader_of(episode).empty_columns()
        columns = (episode.spec.columns[key] for key in episode.keys())  # noqa: SIM118
        keys = [
            c.name
            for c in columns
            if not (c.is_frame or c.name in empty or _is_empty_note(c, episode))
        ]
    table: dict[str, Any] = {}
    for key in keys:
        values, column = episode.array(key, 0, stop), episode.spec.columns.get(key)
        if values.ndim == 2:
            names = column and column.names
            table |= {
                f"{key}.{n}": v
                for n, v in zip(names or range(values.shape[1]), values.T, strict=True)
            }
        else:
            table[key] = list(values) if values.ndim > 1 else values
    return pd.DataFrame(table, index=pd.RangeIndex(stop, name="step"))


def store_html(store: Store) -> str:
    places = range(len(store))
    shown = store.select(
        places if len(store) <= _ROWS else [*places[:_EDGE_ROWS], *places[-_EDGE_ROWS:]]
    )
    added = [recipe.name for recipe in store.spec.layers if not recipe.type]
    table = store_table(shown)[[*_SHOWN_FACTS, *added]]
    table = table.loc[:, [any(v not in (None, []) for v in shown.facts(name)) for name in table]]
    columns = ", ".join(f"{c.name} {list(c.shape)}" for c in store.spec.with_role("observation"))
    steps = counted(int(store.lengths.sum()), "step")
    edges = f" The first and last {_EDGE_ROWS} are shown." * (len(store) > _ROWS)
    about = (
        f"{store.path.name}: {counted(len(store), 'episode')}, {steps}. Observations: {columns}."
    )
    return f"<p>{escape(about + edges)}</p>{_html_of(table)}"


def episode_html(episode: Episode) -> str:
    outcome = {True: "a success", False: "a failure", None: episode.end_reason}[episode.success]
    about = (
        f"Episode {episode.id}: {counted(len(episode), 'step')}, {outcome}. {episode.task or ''}"
    )
    served = (episode.spec.columns[key] for key in episode.keys())  # noqa: SIM118
    chosen = [
        c for c in served if c.role in _SHOWN_ROLES or (c.stream, c.role) == ("label", "controls")
    ]
    table = episode_table(episode, [c.name for c in chosen if not c.is_frame], _EDGE_ROWS)
    return f"<p>{escape(about)}</p>{_video_of(episode)}{_html_of(table)}"


def _column(values: list[Any]) -> Any:
    """Make a pandas column. With a missing value, pandas would turn seeds into rounded floats."""
    if {type(value) for value in values} != {int, type(None)}:
        return pd.Series(values)
    is_large = any(value >= 2**63 for value in values if value)
    return pd.array(values, "UInt64" if is_large else "Int64")


def _is_empty_note(column: Column, episode: Episode) -> bool:
    return column.role == "note" and not episode.present(column.name).any()


def _html_of(table: Any) -> str:
    return str(table.to_html(max_cols=16, float_format="{:.4g}".format, notebook=True, border=0))


def _video_of(episode: Episode) -> str:
    try:
        cameras_of(episode.spec)
    except InputError:
        return ""
    cut = max(len(episode) - _FILMED_STEPS, 0)
    shorter = {"length": len(episode) - cut, "trimmed_end": episode.trimmed_end + cut}
    with tempfile.TemporaryDirectory() as folder:
        video = write_video(msgspec.structs.replace(episode, **shorter), Path(folder, "shown.mp4"))
        source = f"data:video/mp4;base64,{b64encode(video.read_bytes()).decode()}"
    note = f"<p>The video has the first {_FILMED_STEPS} steps.</p>" * bool(cut)
    return f'<video controls loop muted width="480" src="{source}"></video>{note}'
