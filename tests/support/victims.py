"""What the processes do that tests kill."""

import itertools
import os
import resource
import signal
import time

import demoreel
from demoreel.dataset import disk
from envs import stamped_action
from stores import play, recorder


def record_for_ever(path, first_seed, reached):
    """`reached` holds the seed and the number of steps that have returned, as one number."""
    env = recorder(path, length=20)
    for seed in itertools.count(first_seed):
        env.reset(seed=seed)
        for step in range(20):
            env.step(stamped_action(seed, step))
            reached.value = seed * 100 + step + 1


def record_and_wait(path, seed, steps, ready):
    env = recorder(path, length=1000)
    play(env, seed, steps)
    ready.value = 1
    time.sleep(120)


kept = []


def record_and_return(path):
    kept.append(recorder(path))
    play(kept[0], 0, steps=2)


def record_seeds(path, seeds, start):
    start.wait()
    with recorder(path) as env:
        for seed in seeds:
            play(env, seed)


def die_while_recording(path, operation, reached):
    _die_at(operation)
    with recorder(path) as env:
        env.reset(seed=0)
        for step in range(5):
            env.step(stamped_action(0, step))
            reached.value = step + 1


def die_while_recovering(path, operation):
    _die_at(operation)
    demoreel.recover(path)


def die_while_curating(path, operation):
    _die_at(operation)
    curator = demoreel.Curator(path)
    curator.trim(curator.store[0], 1)
    curator.drop(curator.store[1])
    demoreel.relabel(curator.store[1], reward=lambda episode: episode["rewards"] + 1)
    demoreel.compact(path)
    demoreel.find_garbage(path, keep_days=0).delete()


def tag_often(path, episode_id, name, start):
    curator = demoreel.Curator(path)
    start.wait()
    for number in range(15):
        curator.tag(episode_id, f"{name}{number}")


def outgrow_file_limit(path, errors):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    try:
        with recorder(path, length=10_000) as env:
            play(env, 0)
    except demoreel.StoreError as error:
        errors.put(str(error))


def _die_at(operation):
    """A real kill, just before that many changes to files have been made."""
    count = itertools.count()

    def counted(function):
        def call(*args, **kwargs):
            if next(count) == operation:
                if function.__name__ == "write_all":  # Tear it.
                    function(args[0], args[1][: len(args[1]) // 2])
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*args, **kwargs)

        return call

    for name in ("mkdir", "link", "unlink", "rmdir", "fsync"):
        setattr(os, name, counted(getattr(os, name)))
    disk.write_all = counted(disk.write_all)
