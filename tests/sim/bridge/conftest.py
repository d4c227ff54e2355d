import pytest

from bridges import serving


@pytest.fixture
def port():
    """Of our server, with the built-in world."""
    with serving() as port:
        yield port
