"""Eight writers, a curator, compaction, gc and three readers, on one store at once."""

import pytest

import demoreel
import minio
from faults import effort
from faults.promises import sound_contents
from faults.roles import Crowd, curated, take
from machine import processes
from stores import record

WRITERS = 8


def start(role, arguments):
    process = processes.Process(target=take, args=(role, arguments, minio.settings()), daemon=True)
    process.start()
    return process


@pytest.mark.parametrize("place", ["path", "bucket"], ids=["on disk", "on MinIO"])
def test_a_crowd_loses_and_doubles_nothing_and_disturbs_no_reader(request, place, count):
    path, episodes = request.getfixturevalue(place), effort(16, 200)
    record(path, [episodes])
    crowd = Crowd(WRITERS, episodes)
    others = [start(*role) for role in crowd.others(path)]
    writers = [start(crowd.write, (path, seeds)) for seeds in crowd.seeds]
    try:
        for writer in writers:
            writer.join()
        crowd.written.set()
        for other in others:
            other.join()
            assert other.exitcode == 0
    finally:
        for process in others + writers:
            process.kill()
    assert [writer.exitcode for writer in writers] == [0] * WRITERS
    assert all(crowd.work_done), "one of them found nothing to do"
    kept = {seed: shown for seed in range(episodes + 1) if (shown := curated(seed))}
    assert sound_contents(path) == kept
    history = demoreel.history(path)
    added = [
        key for version in history if version.operation == "record" for key in version.episodes
    ]
    assert len(added) == len(set(added)) == episodes + 1
    count("episodes written in a crowd", episodes)
    count("commits in a crowd", len(history))
