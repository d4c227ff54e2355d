"""Power cuts, on the simulated disk of `faults.power`."""

import random
import shutil
from functools import partial

import pytest

import demoreel
from faults import LONG, SEED, effort
from faults.jobs import JOBS, USUAL_JOBS, Change
from faults.power import Disk, without_sync
from faults.tracing import Traced


def watch(job, folder, disk, die_at=None):
    """The moment before each sync and the last, each with what had been promised by then."""
    moments = []
    with Traced(job, folder, patient=True) as run:
        for call in run:
            moment = disk.look()
            if call.kind == "sync":
                if len(moments) == die_at:
                    return None
                moments.append((moment, run.said, run.said_before_rest, False))
                disk.sync(call.path)
    assert run.finished, run.error
    return [*moments, (disk.look(), run.said, run.said, True)]


def cut_power(job, moments, fresh, thorough=LONG):
    """Verify what each cut could leave. Gives how many different outcomes that was."""
    dice, outcomes = random.Random(SEED), {}
    for moment, *promised in moments:
        some = [moment.all_lost(), moment.torn(dice)]
        if thorough:
            some += [*moment.one_lost(), *moment.one_kept(), *map(moment.torn, [dice] * 3)]
        # A later moment has promised no less, but may allow more steps.
        outcomes |= dict.fromkeys(some, promised)
    for remains, promised in reversed(outcomes.items()):
        job.verify(remains.write(fresh()) / "store", *promised)
    return len(outcomes)


@pytest.mark.parametrize("job", [JOBS[name] for name in USUAL_JOBS], ids=USUAL_JOBS)
def test_a_power_cut_at_any_moment_breaks_no_promise(job, prepared, fresh, count):
    with Disk(prepared) as disk:
        moments = watch(job, prepared, disk)
    count("power cuts", cut_power(job, moments, fresh))


AFTER_A_KILL = [name for name in effort(["recover", "gc"], JOBS) if isinstance(JOBS[name], Change)]


@pytest.mark.parametrize("job", [JOBS[name] for name in AFTER_A_KILL], ids=AFTER_A_KILL)
def test_so_does_a_power_cut_after_a_kill(job, prepared, tmp_path, fresh, count):
    """What a dead process had not synced looks safe to the next one."""
    with Disk(folder := shutil.copytree(prepared, tmp_path / "whole")) as disk:
        syncs = len(watch(job, folder, disk)) - 1
    for die_at in range(syncs)[effort(-2, 0) :]:
        with Disk(folder := shutil.copytree(prepared, tmp_path / str(die_at))) as disk:
            if watch(job, folder, disk, die_at):
                continue
            moment, *_ = watch(job, folder, disk)[-1]
        for remains in {moment.all_lost(), *moment.one_lost()}:
            job.verify(remains.write(fresh()) / "store", None, None, False)
            count("power cuts after a kill")


SYNCS = [
    ("record", "journal/*/*/entries"),
    ("record", "store/log"),
    ("compact", "steps.parquet"),
    ("compact", "store/shards"),
    # The long run goes on.
    ("record", "prepared"),
    ("record", "store"),
    ("record", "store/journal"),
    ("record", "journal/*"),
    ("record", "journal/*/*"),
    ("record", "*.chunks"),
    ("record", "log/*"),
    ("record", "c.0.0.0.0"),
    ("record", "shards/*"),
    ("record", "episodes.parquet"),
    ("record", "arrays.zarr"),
    ("record", "arrays.zarr/zarr.json"),
    ("record", "arrays.zarr/obs_rgb"),
    ("record", "obs_rgb/zarr.json"),
    ("compact", "journal/*"),
]


@pytest.mark.parametrize(
    ("job", "pattern"),
    [pytest.param(JOBS[job], path, id=f"{job} {path}") for job, path in SYNCS[: effort(4, None)]],
)
def test_the_suite_fails_when_an_fsync_is_taken_out(job, pattern, prepared, fresh, count):
    with Disk(prepared) as disk:
        moments = watch(partial(without_sync, job, pattern), prepared, disk)
    with pytest.raises((AssertionError, demoreel.StoreError)):
        cut_power(job, moments, fresh, thorough=True)
    count("fsyncs taken out, and missed")
