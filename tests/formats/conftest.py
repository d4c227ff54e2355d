import json
import tarfile

import pytest

pytest.register_assert_rewrite("archives")


@pytest.fixture
def expected(archive, tmp_path):
    """Unpacks it, so that `path` is its store."""
    with tarfile.open(archive) as tar:
        tar.extractall(tmp_path, filter="data")
    return json.loads((tmp_path / "expected.json").read_text())
