from functools import partial

import gymnasium as gym
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

KINDS = {
    "sync": SyncVectorEnv,
    "uncopied": partial(SyncVectorEnv, copy=False),
    "async": partial(AsyncVectorEnv, context="fork"),
    "piped": partial(AsyncVectorEnv, context="fork", shared_memory=False),
}


@pytest.fixture
def vector():
    made = []

    def make(env_id="tests/Stamps-v0", count=3, kind="sync", mode="NextStep", **arguments):
        makers = (
            [partial(gym.make, env_id, **arguments)] * count if isinstance(env_id, str) else env_id
        )
        made.append(KINDS[kind](makers, autoreset_mode=mode))
        return made[-1]

    yield make
    for envs in made:
        envs.close(terminate=True)


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(params=[mode.value for mode in AutoresetMode])
def mode(request):
    return request.param
