from functools import partial

import gymnasium as gym

import demoreel
from clusters import Cluster, Saboteur
from stores import assert_same, assert_sound


def test_machines_that_share_only_a_bucket_collect_into_it_and_render_from_it(bucket, tmp_path):
    """Each Dask worker has a journal of its own, so none can recover what a dead one left."""
    policy = Saboteur(tmp_path, once=(3,), with_parent=(9,))
    collect = partial(demoreel.collect_episodes, partial(gym.make, "tests/Stamp-v0"), bucket)
    with Cluster(tmp_path, workers=0) as cluster:
        for name in "ab":
            cluster.add_worker(DEMOREEL_JOURNAL=str(tmp_path / name))
        collect(policy=policy, episodes=16, seed=0, cluster=cluster.address)
    collect(policy=policy, episodes=20, seed=0, workers=2, resume=True)
    store = assert_sound(bucket)
    assert sorted((e.seed, e.end_reason) for e in store) == [(s, "terminated") for s in range(20)]

    report = demoreel.render(bucket, f"{bucket}-again", workers=2)
    assert_same([demoreel.open(f"{bucket}-again")[key] for key in report.imported], list(store))
