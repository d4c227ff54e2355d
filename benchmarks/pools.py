"""Pools of demonstrations in which two fifths are spoiled, in ways that real data is.

Each spoiled episode is played in the env, and is cut to the length of the good episode that it
replaces. A pool holds no outcome and no reward, and does not say who played.
"""

import collections
import dataclasses
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

import demoreel

SPOILED = 0.4
TUNED_ON = ("hesitation", "shaky aim", "another task")
KINDS = (*TUNED_ON, "late reactions", "a wrong move")

Kinds = dict[str, str]  # By episode id: one of KINDS, or "good".


def kinds_for(count: int, kinds: tuple[str, ...], rng: np.random.Generator) -> list[str]:
    spoiled = np.resize(kinds, round(count * SPOILED)).tolist()
    return rng.permutation(spoiled + ["good"] * (count - len(spoiled))).tolist()


def kept(path: Path, make: Callable[[], Kinds]) -> Kinds:
    """The truth lies beside the store, where no scorer looks. A pool is made only once."""
    if not (truth := path.with_suffix(".json")).exists():
        truth.write_text(json.dumps(make()))
    return json.loads(truth.read_text())


class Woodcutter:
    """The scripted expert, with one of the faults."""

    policy_id = "player"

    def __init__(self, env: gym.Env[Any, Any], kind: str, rng: np.random.Generator) -> None:
        goal = ("dirt", 64) if kind == "another task" else ()
        self._expert, self._kind, self._rng = env.unwrapped.make_expert(*goal), kind, rng
        self._queue: collections.deque[demoreel.Controls] = collections.deque()
        self._mining = 0

    def __call__(self, observation: Any) -> demoreel.Controls:
        meant, rng, queue = self._expert(observation), self._rng, self._queue
        self._mining = self._mining + 1 if meant.attack else 0
        if self._kind == "shaky aim":
            yaw, pitch = rng.normal((meant.yaw_delta, meant.pitch_delta), 4)
            return dataclasses.replace(meant, yaw_delta=yaw, pitch_delta=pitch)
        if self._kind == "late reactions":  # By 200 ms.
            queue.append(meant)
            return queue.popleft() if len(queue) > 4 else demoreel.Controls()
        if self._kind == "hesitation" and not queue and rng.random() < 0.05:
            queue.extend([demoreel.Controls()] * rng.integers(5, 20))
        if self._kind == "a wrong move" and self._mining == 40:  # The log is about to break.
            queue.extend([demoreel.Controls(yaw_delta=10, move_z=-1)] * 5)
        return queue.popleft() if queue else meant


def wood_pool(path: Path, episodes: int, kinds: tuple[str, ...], seed: int) -> Kinds:
    env, rng, truth = gym.make("demoreel/Wood-v0"), np.random.default_rng(seed), {}
    for own, kind in enumerate(kinds_for(episodes, kinds, rng), seed):
        steps = None
        if kind != "good":
            (steps,) = demoreel.evaluate(env, "expert", episodes=1, seed=own).lengths
        player = Woodcutter(env, kind, rng)
        (episode,) = demoreel.collect_episodes(env, path, policy=player, seed=own, max_steps=steps)
        truth[episode.id] = kind
    demoreel.annotate(path, "rewards", lambda episode: np.zeros(len(episode)))
    demoreel.Curator(path).set_success(list(truth), None)
    return truth


def pusht_pool(path: Path, source: Path, kinds: tuple[str, ...], seed: int) -> Kinds:
    real = path.with_name(f"{path.name}-source")
    demoreel.import_episodes(source, real, video=False, played_by="human")
    episodes, rng, truth = demoreel.open(real), np.random.default_rng(seed), {}
    env = gym.make("gym_pusht:gym_pusht/PushT-v0", obs_type="state").unwrapped
    with demoreel.Writer(path, fps=10) as writer:
        for episode, kind in zip(episodes, kinds_for(len(episodes), kinds, rng), strict=True):
            states, targets = episode["obs_state"], episode["label_controls"]
            if kind == "another task":
                states, targets = _turned(states, targets, rng.integers(1, 4))
            elif kind != "good":
                targets = _spoiled(kind, states, targets, rng).clip(0, 512).astype(targets.dtype)
                states = _played(env, states[0], targets).astype(states.dtype)
            truth[writer.add({"state": states}, targets, played_by="human")] = kind
    return truth


def _turned(states: np.ndarray, targets: np.ndarray, quarters: int) -> tuple[np.ndarray, ...]:
    """The same pushes on a table that is turned, so that they lead to another outline."""
    states, targets = states.copy(), targets.copy()
    for _ in range(quarters):
        for places in (states[:, :2], states[:, 2:4], targets):
            places[:] = np.stack([512 - places[:, 1], places[:, 0]], 1)
        states[:, 4] = (states[:, 4] + np.pi / 2) % (2 * np.pi)
    return states, targets


def _spoiled(
    kind: str, states: np.ndarray, targets: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    steps = np.arange(len(targets))
    if kind == "shaky aim":
        return rng.normal(targets, 15)
    if kind == "hesitation":
        waits = np.where(rng.random(len(steps)) < 0.08, rng.integers(4, 12, len(steps)), 1)
        return targets.repeat(waits, 0)[: len(steps)]
    if kind == "late reactions":  # The hand goes on as it was going 400 ms ago, and overshoots.
        then, before = targets[(steps - 4).clip(0)], targets[(steps - 5).clip(0)]
        return then + 4 * (then - before)
    # Just as the block nears its outline, the pusher shoves right through it.
    near = np.linalg.norm(states[:, 2:4] - states[-1, 2:4], axis=1) < 25
    at = min(int(near.argmax()), len(steps) - 10)
    way = states[at, 2:4] - states[at, :2]
    wrong = targets.copy()
    wrong[at : at + 8] = states[at, :2] + np.outer(np.arange(1, 9), 20 * way / np.linalg.norm(way))
    return wrong


def _played(env: Any, first: np.ndarray, targets: np.ndarray) -> np.ndarray:
    env.reset(seed=0)
    env.agent.position = first[:2].tolist()
    env.block.angle = float(first[4])  # First, since turning the block moves it.
    env.block.position = first[2:4].tolist()
    env.space.reindex_shapes_for_body(env.block)
    return np.array([env.get_obs(), *(env.step(target)[0] for target in targets[:-1])])
