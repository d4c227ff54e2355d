"""A real Dask scheduler, two workers and MinIO, each in a network namespace, with a link cut."""

import json
import subprocess
import sys

import pytest

from faults import LONG
from faults.hosts import EPISODES, ISOLATED
from machine import ENVIRONMENT, program


@pytest.mark.skipif(not LONG, reason="it takes minutes, and is part of `make faults`")
@pytest.mark.parametrize(("victim", "seconds"), [("one", 15), ("minio", 10), ("minio", 75)])
def test_no_episode_is_lost_or_doubled(tmp_path, count, victim, seconds):
    for needed in ("unshare", "nsenter", "ip", "minio"):
        program(needed)
    words = [*ISOLATED, sys.executable, "-m", "faults.hosts", tmp_path, victim, str(seconds)]
    own = {name: value for name, value in ENVIRONMENT.items() if not name.startswith("AWS_")}
    done = subprocess.run(words, env=own, capture_output=True, text=True, timeout=900, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert 0 < result["before"] < EPISODES
    assert result["seeds"] == [[seed, "terminated"] for seed in range(EPISODES)]
    assert seconds > 60 or not result["stopped"]
    count("links cut between hosts in mid-job")
