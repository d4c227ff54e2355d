import itertools
import shutil
from collections import Counter

import pytest

from faults import SEED
from minio import bucket, minio_port  # noqa: F401


@pytest.fixture
def count(request):
    """Counts the faults that a test has caused, by kind, for the summary."""
    return lambda kind, number=1: request.node.user_properties.append((kind, number))


@pytest.fixture
def fresh(tmp_path):
    """Gives a path that is free. The one before it goes, so a failure leaves only its own."""
    folders = map(tmp_path.joinpath, map("case-{}".format, itertools.count()))
    made = []

    def new():
        if made:
            shutil.rmtree(made.pop(), ignore_errors=True)
        made.append(next(folders))
        return made[0]

    return new


@pytest.fixture
def prepared(tmp_path, job):
    """A folder with the store that `job` starts from."""
    (folder := tmp_path / "prepared").mkdir()
    job.prepare(folder / "store")
    return folder


def pytest_terminal_summary(terminalreporter):
    counts = Counter()
    for report in terminalreporter.getreports("passed"):
        for kind, number in report.user_properties:
            counts[kind] += number
    if counts:
        terminalreporter.section(f"faults survived, from seed {SEED}")
        for kind, number in counts.items():
            terminalreporter.line(f"{number:>9,}  {kind}")
