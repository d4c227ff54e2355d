import pytest

from hub import standing_in


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    with standing_in(monkeypatch, tmp_path) as server:
        yield server
