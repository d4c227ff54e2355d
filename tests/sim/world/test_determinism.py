import copy
import json
import os
import pickle
import subprocess
import sys

import pytest
from gymnasium.utils.env_checker import data_equivalence

import golden
from demoreel import InputError
from demoreel.sim import DiamondEnv, SurvivalEnv
from demoreel.sim.minecraft.world.world import RULES_VERSION

# If these change, episodes no longer replay: add a line for a new version, and leave the others.
GOLDEN = {"2": ("758567f38cca85c9", "4db6d0246e3301db")}
STATES, PIXELS = GOLDEN[RULES_VERSION]


def test_the_rules_and_the_pixels_are_those_of_this_version():
    assert golden.digests(width=64, height=48) == (STATES, PIXELS)


@pytest.mark.parametrize(
    "parameters",
    [{"frames": False}, {"width": 1, "height": 1}, {"width": 97, "height": 33, "depth": True}],
)
def test_the_state_does_not_depend_on_what_is_drawn(parameters):
    assert golden.digests(**parameters)[0] == STATES


def test_a_render_at_another_size_changes_no_pixel():
    drawn = golden.digests(width=64, height=48, render_size=(200, 150), render_mode="rgb_array")
    assert drawn == (STATES, PIXELS)


def test_another_process_gives_the_same_with_code_for_the_plainest_processor(tmp_path):
    settings = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "PYTHONHASHSEED": "7",
    }
    command = [sys.executable, golden.__file__, "64", "48"]
    for notices in (1, 0):  # The second run finds the code in the cache.
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, timeout=300)
        assert done.stdout.decode().split() == [STATES, PIXELS]
        assert done.stderr.count(b"Compiling") == notices


def played(env, seed, steps):
    return [(env.step(golden.controls_at(seed, step)), env.state_hash()) for step in steps]


@pytest.mark.parametrize("kind", [SurvivalEnv, DiamondEnv])
@pytest.mark.parametrize("seed", golden.SCENES)
def test_a_saved_state_goes_on_just_as_the_original_does(kind, seed):
    env, restored, begun = kind(), kind(), kind()
    env.reset(seed=seed, options={"commands": golden.SCENES[seed]})
    played(env, seed, range(150))
    state = json.loads(json.dumps(env.save_state()))
    restored.restore_state(state)
    begun.reset(options={"state": state})
    others = (restored, begun, copy.deepcopy(env), pickle.loads(pickle.dumps(env)))
    expected = played(env, seed, range(150, 300))
    for other in others:
        assert data_equivalence(played(other, seed, range(150, 300)), expected, exact=True)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda world: world.update(rules="1"),
        lambda world: world.update(changes="?"),
        lambda world: world.pop("game"),
        lambda world: world["entities"][0][1].update(x=-5.0),
        lambda world: world["entities"][0][1].update(kind=99),
        lambda world: world["slots"].__setitem__(0, [250, 1]),
        lambda world: world.update(screen={"kind": "furnace", "cell": [1, 1, 1]}),
    ],
)
def test_an_impossible_state_is_refused_and_changes_nothing(spoil):
    env = SurvivalEnv(frames=False)
    env.reset(seed=0)
    state, before = env.save_state(), env.state_hash()
    spoil(state["world"])
    with pytest.raises(InputError, match="cannot be restored"):
        env.restore_state(state)
    assert env.state_hash() == before


@pytest.mark.parametrize("saver", [SurvivalEnv, lambda: DiamondEnv("wood")])
def test_a_state_of_another_task_gives_only_its_world(saver):
    other, env = saver(), DiamondEnv()
    other.reset(seed=4)
    env.restore_state(other.save_state())
    assert env.state_hash() == other.state_hash()
    assert len(env.step(0)[4]["achievements"]) == 12
