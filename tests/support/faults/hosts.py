"""A job across hosts, with a link cut. Run it in namespaces of its own, as `ISOLATED` does.

The scheduler, MinIO and two workers each have a network namespace, joined by a bridge. Nothing
leads out of them.
"""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import gymnasium as gym

import demoreel
import minio
from envs import stamp_policy
from machine import wait_for
from stores import assert_sound

ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "--mount",
    "--pid",
    "--mount-proc",
    "--kill-child",
]
HOSTS = {"scheduler": "10.77.0.2", "minio": "10.77.0.3", "one": "10.77.0.4", "two": "10.77.0.5"}
STORE, EPISODES = f"s3://{minio.BUCKET}/store", 150
# So soon does the scheduler give a silent worker's tasks to the other.
DASK = {"DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL": "6s"}


def unhurried(observation):
    time.sleep(0.02)
    return stamp_policy(observation)


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


def on(host):
    return ["nsenter", f"--net=/run/netns/{host}"]


def wire_up():
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/run"], check=True)
    for words in ("link set lo up", "link add name hub type bridge", "link set dev hub up"):
        ip(words)
    ip("address add 10.77.0.1/24 dev hub")
    for host, address in HOSTS.items():
        ip(f"netns add {host}")
        ip(f"link add name to-{host} type veth peer name eth0 netns {host}")
        ip(f"link set dev to-{host} master hub up")
        for words in (f"address add {address}/24 dev eth0", "link set eth0 up", "link set lo up"):
            subprocess.run([*on(host), "ip", *words.split()], check=True)


def start_dask(folder, host, *words):
    own = {
        "DEMOREEL_JOURNAL": f"{folder}/{host}/journal",
        "DEMOREEL_CACHE": f"{folder}/{host}/cache",
    }
    words = [sys.executable, "-m", "dask", *words, "--host", HOSTS[host], "--no-dashboard"]
    with (folder / f"{host}.log").open("w") as log:
        subprocess.Popen([*on(host), *words], env=os.environ | DASK | own, stdout=log, stderr=log)


def committed():
    try:
        return len(demoreel.open(STORE))
    except demoreel.StoreError:  # It has not been made yet.
        return 0


def run(folder, victim, seconds):
    address = f"tcp://{HOSTS['scheduler']}:8786"
    start_dask(folder, "scheduler", "scheduler")
    for host in ("one", "two"):
        start_dask(folder, host, "worker", address, "--nthreads", "1", "--nanny")
    wait_for(lambda: (folder / "scheduler.log").read_text().count("Register worker") == 2)
    job = {"policy": "faults.hosts:unhurried", "episodes": EPISODES, "seed": 0, "cluster": address}
    collect = partial(demoreel.collect_episodes, partial(gym.make, "envs:tests/Stamp-v0"), STORE)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(collect, **job)
        wait_for(lambda: running.done() or time.sleep(0.2) or committed() >= 30)
        before = committed()
        ip(f"link set dev to-{victim} down")
        time.sleep(seconds)
        ip(f"link set dev to-{victim} up")
        error = running.exception(300)
    if error:  # A store that stays away for longer than its retries stops the job.
        assert isinstance(error, demoreel.DemoreelError), error
        collect(**job, resume=True)
    time.sleep(5)  # For whatever the worker that was cut off still commits.
    seeds = sorted((episode.seed, episode.end_reason) for episode in assert_sound(STORE))
    return {"before": before, "stopped": error and str(error), "seeds": seeds}


def main(folder, victim, seconds):
    wire_up()
    with minio.serving(folder, host=HOSTS["minio"], prefix=on("minio")) as port:
        os.environ.update(minio.environment_for(port, folder / "sender", HOSTS["minio"]))
        print(json.dumps(run(folder, victim, seconds)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]))
