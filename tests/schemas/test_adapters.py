"""Another package's adapter and expert, installed as packages are, and used by real commands."""

import json
import textwrap

import gymnasium as gym
import numpy as np
import pytest

import demoreel
import machine
from demoreel.schemas import Adapter, Declaration
from envs import SampleEnv
from machine import run_process

FILES = {
    "lift-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: lift\nVersion: 1\n",
    "lift-1.dist-info/entry_points.txt": """
        [demoreel.adapters]
        lift = lift_entry:ADAPTERS
        [demoreel.experts]
        CartPole-* = lift_entry:balancer
    """,
    "lift_entry.py": """
        from demoreel.schemas import Adapter

        ADAPTERS = [
            Adapter(name="Lifts", module="lift_adapter", env_ids=("Lift-v0",)),
            Adapter(
                name="Cranes", module="crane_adapter", env_ids=("Crane-*",),
                needs=("crane_sim",), install="pip install crane-sim",
            ),
        ]

        def balancer(env):
            return lambda seen: int(seen[2] + seen[3] > 0)
    """,
    "lift_adapter.py": """
        import pathlib, random
        import gymnasium as gym, numpy as np
        from demoreel.schemas import Declaration

        pathlib.Path("imported").touch()

        class Lift(gym.Env):
            observation_space = gym.spaces.Box(-9, 9, (1,), np.float64)
            action_space = gym.spaces.Discrete(2)
            declaration = Declaration(
                action_names=("down", "up"), tolerance=0.01, why_inexact="its cable stretches"
            )

            def __init__(self, stretch=0.001):
                self.stretch = stretch

            def make_expert(self):
                return lambda observation: 1

            def reset(self, *, seed=None, options=None):
                self.floor = 0
                return np.zeros(1), {}

            def step(self, action):
                self.floor += 1 if action else -1
                height = np.array([self.floor + self.stretch * random.random()])
                return height, 0.0, abs(self.floor) == 3, False, {}

        def register(env_id):
            gym.register(env_id, Lift)
    """,
}


@pytest.fixture
def site(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / name).write_text(textwrap.dedent(text))
    paths = f"{machine.IMPORTED_FROM}:{tmp_path / 'site'}"
    monkeypatch.setitem(machine.ENVIRONMENT, "PYTHONPATH", paths)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "site"


def test_an_adapter_gives_its_env_names_expert_and_tolerance(site):
    run_process("collect", "lifts", "--env", "Lift-v0", "--policy", "expert")
    store = demoreel.open("lifts")
    assert store.spec.action_names == ("down", "up")
    assert store[0]["expert_actions"].tolist() == [1, 1, 1]
    assert "within tolerance" in run_process("replay", "lifts", "--json").stdout
    strict = run_process("replay", "lifts", "--tolerance", "0", status=1).stdout
    assert "not promised to replay: its cable stretches" in " ".join(strict.split())


def test_an_expert_is_found_by_the_envs_id_and_no_adapter_is_imported_for_it(site):
    done = run_process(
        "collect", "poles", "--env", "CartPole-v1", "--policy", "expert", "--seed", 0, "--json"
    )
    assert json.loads(done.stdout)[0]["length"] > 100
    assert set(demoreel.open("poles")[0]["control_source"]) == {"expert"}
    assert not (site.parent / "imported").exists()


def test_a_missing_simulator_gets_its_install_hint(site):
    said = run_process("collect", "x", "--env", "Crane-v2", "--policy", "random", status=2).stderr
    assert "needs the package crane_sim, which is missing" in said
    assert "pip install crane-sim" in said


def test_an_unknown_id_suggests_those_of_adapters_too(site):
    said = run_process("collect", "x", "--env", "Lyft-v0", "--policy", "random", status=2).stderr
    assert "Did you mean 'Lift-v0'" in said


def test_a_broken_adapter_is_named_and_stops_no_other_env(site):
    (site / "lift_entry.py").write_text("raise OSError('no licence')")
    said = run_process("collect", "poles", "--env", "CartPole-v1", "--policy", "random").stderr
    assert "lift_entry:ADAPTERS is left out: OSError: no licence" in said


def test_an_adapter_that_cannot_be_imported_says_why():
    with pytest.raises(demoreel.InputError, match=r"Cranes cannot be loaded.*with: make crane"):
        Adapter(name="Cranes", module="no_such_crane", install="make crane").load()


def named(*names, **declared):
    env = SampleEnv(action_space=gym.spaces.Box(-1, 1, (2,), np.float32))
    env.declaration = Declaration(action_names=names, **declared)
    return env


def test_the_same_values_in_another_order_are_not_mixed(path):
    demoreel.collect_episodes(named("x", "grip"), path, policy="random")
    with pytest.raises(demoreel.StoreError, match="action 0 is 'grip', not 'x'"):
        demoreel.Recorder(named("grip", "x"), path)
    with pytest.raises(demoreel.InputError, match="3 action names do not fit"):
        demoreel.Recorder(named("x", "y", "grip"), path)


def test_a_declared_codec_is_the_default_for_a_new_store(tmp_path):
    space = named().action_space
    three, five = (demoreel.action_codec("uniform", space=space, bins=bins) for bins in (3, 5))
    for name, asked, bins in ("a", None, 3), ("b", five, 5), ("b", None, 5):
        env = named(action_codec=three)
        demoreel.collect_episodes(env, tmp_path / name, policy="random", action_codec=asked)
        assert demoreel.open(tmp_path / name).spec.action_codecs[0].bins == bins


def test_names_are_not_kept_through_a_wrapper_that_changes_actions(path):
    flipped = gym.wrappers.TransformAction(named("x", "grip"), np.flip, None)
    demoreel.collect_episodes(flipped, path, policy="random")
    assert demoreel.open(path).spec.action_names == ()
