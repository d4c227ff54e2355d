"""Tests over the frozen stores, each of which asks for the fixture `expected`."""

import pytest

from frozen import FIXTURES, MAKERS


def archives(*names):
    found = [path for name in names for path in sorted(FIXTURES.glob(f"*/{name}.tar.xz"))]
    ids = [f"{path.parent.name}-{path.name.partition('.')[0]}" for path in found]
    return pytest.mark.parametrize("archive", found, ids=ids)


every_archive, every_codec = archives(*MAKERS), archives("lossless", "jpeg", "video", "none")
