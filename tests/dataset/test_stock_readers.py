"""A store is plain Zarr and Parquet."""

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest
import zarr
from gymnasium import spaces

import demoreel
from envs import SampleEnv
from machine import python


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(0, 255, (7, 5, 3), np.uint8),
        spaces.Box(0, 255, (1, 9, 9), np.uint8),
        spaces.Box(0, 1, (40, 40), np.float32),
        spaces.Box(0, 60000, (50, 50, 1), np.uint16),
        spaces.Box(0, 1, (5000,), bool),
    ],
)
def test_zarr_reads_what_we_read(path, space):
    env = SampleEnv(space)
    (episode,) = demoreel.collect_episodes(env, path, policy="random")
    group = zarr.open_group(path / "shards" / episode.id / "arrays.zarr", mode="r")
    np.testing.assert_array_equal(group["obs"][:], np.stack(env.observations), strict=True)
    np.testing.assert_array_equal(group["obs"][2], episode["obs"][2], strict=True)


def test_zarr_needs_none_of_our_code(stamped):
    code = "import sys, zarr; print(zarr.open(sys.argv[1])['obs_rgb'][3, 0, 0, 1], 'demoreel' in sys.modules)"  # noqa: E501
    assert python(code, next(stamped.glob("shards/*/arrays.zarr"))).stdout == "3 False\n"


def test_absent_labels_are_null_in_parquet(stamped):
    episode = demoreel.open(stamped)[0]
    table = pq.read_table(stamped / "shards" / episode.id / "steps.parquet")
    assert table["human_controls"].null_count == table["human_actions"].null_count == 6
    assert table["policy_controls"].to_pylist() == [*episode["policy_controls"].tolist(), None]


def test_duckdb_joins_steps_to_episodes(stamped):
    settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    rows = duckdb.connect(config=settings).execute(
        "select seed, count(rewards), max(obs_state[2]) from read_parquet(?) s "
        "join read_parquet(?) e on s.episode_id = e.id group by seed order by seed",
        [f"{stamped}/shards/*/{name}.parquet" for name in ("steps", "episodes")],
    )
    assert rows.fetchall() == [(0, 5, 5), (1, 6, 6), (2, 7, 7)]
