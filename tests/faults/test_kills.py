"""Real kills of real processes."""

import itertools
import random
import shutil
import time

import psutil
import pytest

import demoreel
from faults import SEED, effort, roles
from faults.jobs import JOBS, USUAL_JOBS
from faults.promises import assert_tidy, contents, sound_contents
from faults.tracing import Traced
from machine import processes, wait_for
from stores import record

KILLS_A_STORE = 10


@pytest.mark.parametrize("job", [JOBS[name] for name in USUAL_JOBS], ids=USUAL_JOBS)
def test_a_kill_at_any_file_operation_breaks_no_promise(job, prepared, fresh, count):
    for number in itertools.count():
        folder = shutil.copytree(prepared, fresh())
        with Traced(job, folder) as run:
            # To die before a sync is the same as to die after it.
            changes = (call for call in run if call.kind != "sync")
            call = next(itertools.islice(changes, number, None), None)
            if call and call.kind == "write":
                run.tear(call)
        job.verify(folder / "store", run.said, run.said, run.finished)
        if not call:
            break
    assert run.finished, run.error
    assert number >= 4
    count("kills at a file operation", number)


def let_work(process, seconds):
    """By its own clock, so that on a busy machine it gets as far."""
    times = psutil.Process(process.pid).cpu_times
    until = sum(times()[:2]) + seconds
    wait_for(lambda: sum(times()[:2]) >= until)


@pytest.mark.parametrize("store", range(effort(2, 1000 // KILLS_A_STORE)))
def test_kills_at_random_moments_break_no_promise(path, fresh, count, store):
    dice, found = random.Random(f"{SEED} {store}"), contents(record(path, [0]))
    for life in range(KILLS_A_STORE):
        line, theirs = processes.Pipe(duplex=False)
        arguments = (path, found, dice.getrandbits(32), 100 * (life + 1), theirs)
        process = processes.Process(target=roles.do_anything, args=arguments, daemon=True)
        process.start()
        theirs.close()
        try:
            assert line.poll(120)
            let_work(process, dice.uniform(0, 0.15))
            time.sleep(dice.uniform(0, 0.01))
        finally:
            process.kill()
            process.join()
        assert process.exitcode == -9
        doing, *allowed = roles.last_word(line)
        # The next life must recover the store itself, and may die of that too.
        copy = shutil.copytree(path, fresh())
        found = seen = sound_contents(copy)
        recovery = demoreel.recover(copy)
        assert recovery.problems == []
        if recovery.episodes:
            found = sound_contents(copy)
        assert found in allowed
        assert found.items() >= seen.items()
        assert_tidy(copy)
        count(f"kills at a random moment, during {doing}")
