"""Tiny runs of examples/diamond.py and examples/stone_pickaxe.py."""

import importlib

import numpy as np
import pytest

import demoreel
from machine import PROJECT


@pytest.fixture
def examples(monkeypatch):
    monkeypatch.syspath_prepend(PROJECT / "examples")
    return importlib.import_module


def guesses_on_new_worlds(examples, name, vary, folder, flags, **teaching):
    """Train for one round. Return the teacher's actions on other seeds, and the policy's."""
    recipe, example = examples("diamond"), examples(name)
    words = [str(folder), "--workers=1", "--rounds=1", "--checks=1", "--tests=0", *flags.split()]
    example.main(args := example.options().parse_args(words))
    written = (folder / "round-0.safetensors").stat().st_mtime_ns
    policy = recipe.learn(example.make_env, getattr(example, vary), args, **teaching)
    assert (folder / "round-0.safetensors").stat().st_mtime_ns == written  # It has resumed.
    settings = {"mode": "dagger", "beta": 1, "episodes": 4, "seed": 500, "max_steps": args.steps}
    envs = recipe.many(example.make_env, 4, 1)
    played = demoreel.collect_episodes(envs, folder / "new", policy=policy, **settings, **teaching)
    return [np.concatenate([e[f"{who}_actions"] for e in played]) for who in ("label", "policy")]


def test_a_tiny_run_learns_when_to_craft(examples, tmp_path):
    flags = "--episodes=8 --steps=100 --updates=60"
    labels, own = guesses_on_new_worlds(
        examples, "diamond", "mirror_and_shift", tmp_path, flags, expert="fair-expert"
    )
    should, does = labels >= 12, own >= 12  # The first twelve actions craft nothing.
    assert does[should].mean() > does[~should].mean() + 0.25
    assert (own == labels)[should].mean() > 3 / 25


def test_a_tiny_run_on_survival_learns_when_to_attack(examples, tmp_path):
    flags = "--episodes=8 --steps=50 --updates=50"
    teaching = {"expert": "fair-expert", "action_codec": "survival"}
    actions = guesses_on_new_worlds(
        examples, "stone_pickaxe", "shift_the_world", tmp_path, flags, **teaching
    )
    should, does = (each[:, 5] == 1 for each in actions)
    assert does[should].mean() > does[~should].mean() + 0.3


def test_its_memory_of_the_pitch_comes_from_its_own_actions_alone(examples):
    env = examples("diamond").make_env()
    env.reset(seed=0)
    for action in np.random.default_rng(0).choice([2, 3, 3, 6], 60):
        seen = env.step(action)[0]
        assert 15 * (seen["facts"][-9:].argmax() - 4) == env.unwrapped.backend.world.player.pitch
    env.unwrapped.run_command("tp ~ ~ ~ 0 -45")
    assert (env.step(0)[0]["facts"][-9:] == seen["facts"][-9:]).all()
