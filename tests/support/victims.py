"""What the processes do that tests kill."""

import itertools
import os
import resource
import signal
import time

import gymnasium as gym

import demoreel
from envs import stamped_action
from stores import arrays, play, recorder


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


def write_and_die(path, whole, steps):
    writer = demoreel.Writer(path)
    for seed in range(whole):
        writer.add(*arrays(seed=seed))
    seen, actions = arrays(seed=whole)
    episode = writer.episode()
    for step in range(steps):
        episode.step({key: values[step] for key, values in seen.items()}, actions[step])
    os.kill(os.getpid(), signal.SIGKILL)


def record_and_die(path, whole, steps):
    env = demoreel.Recorder(gym.make("CartPole-v1", max_episode_steps=5), path)
    for seed in range(whole + 1):
        env.reset(seed=seed)
        for _ in range(5 if seed < whole else steps):
            env.step(seed % 2)
    os.kill(os.getpid(), signal.SIGKILL)


def wide_or_death(episode):
    if episode.seed == 2 and os.environ.get("DIE"):
        os.kill(os.getpid(), signal.SIGKILL)
    return episode["obs_state"].astype("f4").repeat(200, axis=1)


def annotate_and_die(path):
    os.environ["DIE"] = "1"
    demoreel.annotate(path, "wide", wide_or_death)
