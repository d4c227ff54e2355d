import pytest

pytest.register_assert_rewrite("recordings")


@pytest.fixture
def source(tmp_path):
    return tmp_path / "mes démos"
