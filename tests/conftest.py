import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tiers import TIERS, tiers_of

# No test may reach the real Hub.
os.environ |= {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
}
os.environ |= {"HF_UPDATE_DOWNLOAD_COUNTS": "0"}
# Tests run side by side, and torch's and NumPy's threads would spin as they wait for each other.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

pytest.register_assert_rewrite("machine", "stores")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_settings(tmp_path, monkeypatch):
    """No test reads or changes the keys or the cache of whoever runs it."""
    monkeypatch.setenv("DEMOREEL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))


@pytest.fixture
def path(tmp_path):
    """Where a store may be made."""
    return tmp_path / "store"


@pytest.fixture
def stamped(path):
    """A store of three episodes, of 5, 6 and 7 steps, from the seeds 0, 1 and 2."""
    from stores import record

    record(path, [0, 1, 2])
    return path


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: is in a tier, or takes over a second by itself")
    for name, (meaning, _) in TIERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        path = item.path.relative_to(Path(__file__).parent).as_posix()
        for tier in tiers_of(path, item.name, item.fixturenames):
            item.add_marker(tier)
        if any(map(item.get_closest_marker, TIERS)):
            item.add_marker("slow")
