"""Tests over the frozen stores, each of which asks for the fixture `expected`."""

import json

import numpy as np
import pytest

from demoreel.schemas.plain import from_plain
from frozen import FIXTURES, MAKERS


def archives(*names):
    found = [path for name in names for path in sorted(FIXTURES.glob(f"*/{name}.tar.xz"))]
    ids = [f"{path.parent.name}-{path.name.partition('.')[0]}" for path in found]
    return pytest.mark.parametrize("archive", found, ids=ids)


every_archive, every_codec = archives(*MAKERS), archives("lossless", "jpeg", "video", "none")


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
