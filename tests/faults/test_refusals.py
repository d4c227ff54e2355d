"""A machine that says no: a full disk, a read-only folder, too many open files."""

import errno
import itertools
import shutil
from functools import partial
from unittest import mock

import pytest

import demoreel
from demoreel.dataset.format.journal import Ending, Header, Journal, episodes_in_journal
from demoreel.dataset.storage import disk
from demoreel.schemas.commit import FORMAT
from faults import SEED, effort
from faults.jobs import JOBS, USUAL_JOBS, abandoned
from faults.limits import fill_a_disk, in_own_mounts, read_all, use_read_only, with_few_files
from faults.promises import whole
from faults.tracing import Traced
from machine import wait_for
from stores import files_of, play, record, recorder

# For each error, the calls that can give it, and the remedy that must be named.
REFUSALS = {
    errno.ENOSPC: ({"create", "write", "fill", "mkdir", "link", "sync"}, "Free some space"),
    errno.EMFILE: ({"create", "open"}, "Raise the limit on open files"),
    errno.EROFS: (
        {"create", "write", "fill", "truncate", "mkdir", "link", "rename", "remove"},
        "Use a folder that can be written",
    ),
}


@pytest.mark.parametrize("lasting", effort([True], [True, False]), ids=["once", "on"].__getitem__)
@pytest.mark.parametrize("error", REFUSALS, ids=errno.errorcode.get)
@pytest.mark.parametrize("job", [JOBS[name] for name in USUAL_JOBS], ids=USUAL_JOBS)
def test_a_refusal_of_any_call_gives_the_remedy_and_breaks_no_promise(
    job, error, lasting, prepared, fresh, count
):
    (kinds, remedy), stride = REFUSALS[error], effort(17, 1)
    for first in itertools.count(SEED % stride, stride):
        folder, number = shutil.copytree(prepared, fresh()), -1
        with Traced(job, folder, reads="open" in kinds) as run:
            for number, call in enumerate(call for call in run if call.kind in kinds):
                call.error = error * (number >= first if lasting else number == first)
        if number < first:
            break
        assert run.finished or remedy in run.error
        job.verify(folder / "store", run.said, run.said, run.finished and not lasting)
        count(f"calls refused with {errno.errorcode[error]}")


@pytest.mark.parametrize("kilobytes", effort([40, 300], range(20, 420, 8)))
def test_a_real_full_disk_keeps_every_step_that_returned(tmp_path, kilobytes, count):
    assert in_own_mounts(fill_a_disk, tmp_path, kilobytes) > 0
    count("real full disks")


@pytest.mark.parametrize("how", ["mount", "mode"])
def test_a_real_read_only_store_is_read_and_never_written(path, how, count):
    abandoned(path, {1: 4})
    record(path.with_name("other"), [2])
    before = files_of(path)
    in_own_mounts(use_read_only, path, how)
    assert files_of(path) == before
    count("real read-only folders")


@pytest.mark.parametrize("job", [JOBS[name] for name in USUAL_JOBS], ids=USUAL_JOBS)
def test_a_real_limit_on_open_files_gives_the_remedy(job, prepared, fresh, count):
    for spare in range(0, 20, effort(3, 1)):
        folder = shutil.copytree(prepared, fresh())
        with Traced(partial(with_few_files, job, spare), folder) as run:
            list(run)
        assert run.finished or "Raise the limit on open files" in run.error
        job.verify(folder / "store", run.said, run.said, run.finished)
        if run.finished:
            break
        count("real limits on open files")
    assert run.finished
    assert spare


def test_a_reader_that_is_refused_a_file_never_takes_that_for_damage(stamped, count):
    for first in itertools.count(0, effort(17, 1)):
        with Traced(read_all, stamped.parent, reads=True) as run:
            for number, call in enumerate(run):
                call.error = errno.EMFILE * (number == first)
        if run.finished:
            assert run.said == (whole(0, 1, 2), [], 4)
        else:
            assert "Raise the limit on open files" in run.error
            assert "damaged" not in run.error
        if number < first:
            break
        count("calls refused with EMFILE")


def test_a_copy_whose_ending_is_refused_is_not_reported_as_made(stamped, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Journal, "end", refuse)
    with pytest.raises(demoreel.StoreError, match="Free some space"):
        demoreel.convert(stamped, tmp_path / "copy")


def refusing_writes():
    return mock.patch.object(disk, "write_all", side_effect=OSError(errno.ENOSPC, "It is full"))


def test_recording_goes_on_after_a_reset_that_was_refused(path):
    with recorder(path) as env:
        play(env, 0)
        wait_for(lambda: len(demoreel.open(path)))
        with refusing_writes(), pytest.raises(demoreel.StoreError, match="Free some space"):
            env.reset(seed=1)
        play(env, 2)
    assert demoreel.open(path).facts("seed") == [0, 2]
    assert not list(path.glob("journal/*/*"))


@pytest.mark.parametrize("is_buffered", [False, True])
def test_an_episode_whose_header_is_refused_never_ends_the_one_before(
    stamped, tmp_path, is_buffered
):
    store, won = demoreel.open(stamped), Ending("terminated", success=True)
    journal = Journal(tmp_path / "shared", store.spec, is_shared=True)
    header = Header(FORMAT, store[0].record, not is_buffered, ())

    def write_an_episode():
        journal.begin(header)
        journal.end(won)

    write_an_episode()
    with refusing_writes(), pytest.raises(OSError, match="It is full"):
        write_an_episode()
    journal.end(Ending("interrupted", discarded=True))
    journal.close()
    assert [each.ending for each, _ in episodes_in_journal(journal.folder, store.spec)] == [won]


def test_an_episode_takes_no_step_after_one_that_was_half_written(path):
    def write_half(file, data):
        file.write(data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "It is full")

    with demoreel.Writer(path) as writer, writer.episode() as episode:
        for number in (0.0, 1.0, 2.0):
            episode.step({"x": [number]}, [number])
        with mock.patch.object(disk, "write_all", write_half), pytest.raises(demoreel.StoreError):
            episode.step({"x": [3.0]}, [3.0])
        with pytest.raises(demoreel.StoreError, match="Begin a new episode"):
            episode.step({"x": [4.0]}, [4.0])
    assert demoreel.open(path)[0]["obs_x"][:3, 0].tolist() == [0, 1, 2]
    assert demoreel.check(path).ok
