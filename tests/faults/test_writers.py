"""Writers that die, stall, exit or are refused, one case at a time."""

import gc
import os
import shutil
import signal
import subprocess

import pytest

import demoreel
import victims
from demoreel.dataset.storage.locks import claimed
from machine import ENVIRONMENT, command, lacking, processes, python, wait_for
from stores import assert_sound, assert_stamped, flip, play, record, recorder


def start(target, *args):
    process = processes.Process(target=target, args=args, daemon=True)
    process.start()
    return process


def kill(process):
    process.kill()
    process.join()


def number():
    return processes.Value("q", 0, lock=False)


def recording(path, seed=7, steps=30):
    ready = number()
    process = start(victims.record_and_wait, path, seed, steps, ready)
    wait_for(lambda: ready.value)
    return process


def test_the_next_writer_recovers_a_dead_writer_and_never_a_live_one(path):
    dead, live = recording(path, seed=7), recording(path, seed=8)
    kill(dead)
    os.kill(live.pid, signal.SIGSTOP)  # Slow is not dead.
    try:
        store = record(path, [0])
        assert [(e.seed, len(e), e.end_reason) for e in store] == [
            (7, 30, "interrupted"),
            (0, 5, "terminated"),
        ]
        assert len(demoreel.recover(path).running) == len(demoreel.check(path).running) == 1
    finally:
        kill(live)
    assert [episode.seed for episode in demoreel.recover(path).episodes] == [8]
    assert_sound(path)


def test_a_writer_in_this_process_counts_as_live(path):
    with recorder(path) as env:
        play(env, 0, steps=2)
        assert demoreel.recover(path).running == [env.episode_id]
        assert len(record(path, [1])) == 1
    assert len(assert_sound(path)) == 2


def test_many_writers_make_one_store_and_a_reader_sees_only_whole_episodes(path):
    go = processes.Barrier(4)
    writers = [start(victims.record_seeds, path, range(n, 60, 4), go) for n in range(4)]
    wait_for((path / "log/000000000001.json").exists)
    while any(writer.is_alive() for writer in writers):
        for episode in demoreel.open(path)[-2:]:
            assert len(episode) == 5 + episode.seed % 3
            assert_stamped(episode)
        assert demoreel.check(path).ok
    assert [writer.exitcode for writer in writers] == [0] * 4
    assert sorted(episode.seed for episode in assert_sound(path)) == list(range(60))


@pytest.mark.parametrize("name", ["entries", "obs_rgb.chunks"])
def test_a_power_cut_that_tears_one_file_keeps_the_steps_before_the_tear(path, name):
    kill(recording(path))
    (file,) = path.glob(f"journal/*/*/{name}")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    assert not demoreel.recover(path).problems
    assert 15 <= len(assert_sound(path)[0]) <= 20


def test_a_damaged_journal_gives_the_steps_before_and_its_bytes_are_kept(path):
    kill(recording(path))
    (file,) = path.glob("journal/*/*/entries")
    flip(file, file.stat().st_size // 2)
    damaged = file.read_bytes()
    assert "was damaged after" in demoreel.recover(path).problems[0]
    assert 10 <= len(assert_sound(path)[0]) <= 15
    assert next(path.glob("damaged/*/entries")).read_bytes() == damaged


@pytest.mark.parametrize("ending", ["", "raise SystemExit"])
def test_a_program_that_never_closes_commits_as_it_exits(path, ending):
    code = f"import sys, stores; env = stores.recorder(sys.argv[1]); stores.play(env, 0); stores.play(env, 1, 2)\n{ending}"  # noqa: E501
    assert not python(code, path).stderr
    assert [(len(e), e.end_reason) for e in assert_sound(path)] == [
        (5, "terminated"),
        (2, "interrupted"),
    ]
    assert not list((path / "journal").iterdir())


def test_a_write_that_is_refused_gives_the_remedy_and_keeps_the_steps(path):
    errors = processes.SimpleQueue()
    start(victims.outgrow_file_limit, path, errors).join()
    assert "Lift the limit on file size" in errors.get()
    demoreel.recover(path)
    assert len(assert_sound(path)[0]) > 200


def test_a_full_disk_gives_the_remedy_and_keeps_the_steps(tmp_path):
    disk_folder = tmp_path / "disk"
    disk_folder.mkdir()
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=2m none disk && "$@"', "sh"]
    if not shutil.which("unshare"):
        lacking("unshare is not installed")
    if subprocess.run([*mount, "true"], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("this system does not let a user mount a small disk")
    then_copy = ["sh", "-c", '"$@"; status=$?; cp -r disk/store .; exit $status', "sh"]
    collect = command("collect", "disk/store", "--env", "envs:tests/Stamp-v0", "--seed", 0)
    collect += ["--env-arg", "length=900", "--policy", "envs:stamp_policy", "--episodes", "99"]
    done = subprocess.run(
        mount + then_copy + collect, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 2), done.stderr
    warning, error = done.stderr.splitlines()
    assert "GB free, which will last about" in warning
    assert "No space left on device. Free some space" in error
    demoreel.open(tmp_path / "store")
    demoreel.recover(tmp_path / "store")
    *whole, _ = store = assert_sound(tmp_path / "store")
    assert [len(episode) for episode in whole] == [900] * len(whole)
    assert store.lengths.sum() > 2000


def test_ctrl_c_while_closing_leaves_the_commits_to_their_writer(path):
    code = """
import os, signal, sys, threading, time, stores
from demoreel.dataset.writing.committer import Committer
real = Committer.commit
Committer.commit = lambda *arguments: time.sleep(0.02) or real(*arguments)
env = stores.recorder(sys.argv[1])
for seed in range(30): stores.play(env, seed)
threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
try: env.close()
except KeyboardInterrupt: print("interrupted")
stores.record(sys.argv[1], [30])
"""
    done = python(code, path)
    assert (done.stdout, done.stderr) == ("interrupted\n", "")
    assert sorted(episode.seed for episode in assert_sound(path)) == list(range(31))


def test_a_multiprocessing_child_that_never_closes_commits_as_it_exits(path):
    start(victims.record_and_return, path).join()
    assert [len(episode) for episode in assert_sound(path)] == [2]


def test_a_recorder_that_is_dropped_commits_and_lets_go(path):
    for seed in range(5):
        play(recorder(path), seed, steps=2)
    gc.collect()
    assert len(assert_sound(path)) == 5
    wait_for(lambda: not list((path / "journal").iterdir()))


def test_asking_after_a_writer_that_has_just_left_leaves_no_lock_behind(stamped):
    with claimed(stamped / "journal" / ("0" * 16)) as dead:
        assert dead
    assert not list((stamped / "journal").iterdir())
