"""Reads the tables of format 1 as tables of the latest format.

Format 1's JSON needs no code here, because a field that is left out takes its default.
"""

from functools import cache

import msgspec
import pyarrow as pa

from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.rates import implied_rate


def as_latest_catalog(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Add the facts that a format 1 checkpoint lacks."""
    defaults = msgspec.structs.asdict(EpisodeRecord(id=""))
    for lacking in (field for field in schema if field.name not in table.schema.names):
        if lacking.name == "fps":
            rate = cache(lambda ticks, text: implied_rate(ticks, msgspec.json.decode(text)))
            told = (table[name].to_pylist() for name in ("ticks_per_step", "metadata"))
            values = pa.array(list(map(rate, *told)), lacking.type)
        else:
            values = pa.repeat(pa.scalar(defaults.get(lacking.name), lacking.type), len(table))
        table = table.append_column(lacking, values)
    return table.select(schema.names).cast(schema)


def as_latest_steps(table: pa.Table, schema: pa.Schema, optional: set[str]) -> pa.Table:
    """Add the columns that a format 1 shard lacks, as nulls."""
    lacking = optional.difference(table.schema.names)
    columns = (pa.nulls(len(table), f.type) if f.name in lacking else table[f.name] for f in schema)
    return pa.Table.from_arrays(list(columns), schema=schema)
