"""Everything that a store reads as, in a form that can be saved and compared."""

import json

import msgspec
import numpy as np

from demoreel.schemas.plain import from_plain, to_plain


def reading_of(store):
    """The facts of each episode, and every value of every column, as plain data."""
    return [
        {
            "facts": msgspec.to_builtins(episode.record) | episode.added_facts,
            "columns": {key: to_plain(episode[key]) for key in episode.keys()},  # noqa: SIM118
        }
        for episode in store
    ]


def assert_reads_as(found, expected, tolerance=2):
    """A later version may have more facts and columns, but must have these."""
    found, expected = json.loads(json.dumps([found, expected]))
    assert len(found) == len(expected)
    for now, then in zip(found, expected, strict=True):
        assert {name: now["facts"][name] for name in then["facts"]} == then["facts"]
        for key, values in then["columns"].items():
            if key in then["facts"]["lossy_columns"]:  # Decoders differ in their last bits.
                gap = from_plain(now["columns"][key]).astype(int) - from_plain(values)
                assert np.abs(gap).mean() < tolerance
            else:
                assert now["columns"][key] == values, key
