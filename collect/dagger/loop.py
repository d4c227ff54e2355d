"""The DAgger loop: collect, train on everything so far, evaluate, and again."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym

from demoreel.collect.dagger.ledger import Round, opened_ledger
from demoreel.collect.dagger.reporting import Reporter
from demoreel.collect.dagger.rounds import DaggerRounds, Train
from demoreel.collect.dagger.schedules import Schedule, betas_of
from demoreel.collect.human import Human
from demoreel.collect.players.actors import Actor
from demoreel.collect.players.asking import Ask, checked_ask
from demoreel.collect.players.casting import DEFAULT_BETA
from demoreel.collect.players.noise import NoiseChoice, checked_noise
from demoreel.collect.recording.provenance import provenance
from demoreel.collect.rollout.envs import EnvChoice, close_quietly, made_by, maker_of, one_env_of
from demoreel.dataset.format.root import (
    StorePath,
    is_store,
    require_room,
    resolve,
    results_folder,
)
from demoreel.dataset.jobs import Workers
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.capabilities import Policy
from demoreel.schemas.episode import checked_seed
from demoreel.schemas.errors import InputError
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.spec import CodecChoice


@dataclass(frozen=True)
class DaggerRun:
    """Every round's results, and the folder that has them with the learning curve."""

    rounds: tuple[Round, ...]
    policy: Policy | str  # The last round's.
    folder: Path


def run_dagger(
    env: EnvChoice,
    store: StorePath,
    *,
    rounds: int,
    episodes: int = 20,
    first_episodes: int | None = None,
    train: Train | None = None,
    baseline: Mapping[str, Any] | None = None,
    policy: Policy | str | None = None,
    expert: Policy | str | None = None,
    human: Human | None = None,
    beta: float | None = None,
    schedule: str | Schedule | None = None,
    ask: Ask | None = None,
    noise: NoiseChoice | None = None,
    eval_episodes: int = 20,
    seed: int = 0,
    max_steps: int | None = None,
    attempt_steps: int | None = None,
    frames: str | FrameCodec | None = None,
    action_codec: CodecChoice = None,
    folder: StorePath | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    on_round: Callable[[Round], object] | None = None,
    progress: Progress = iter,
) -> DaggerRun:
    """Run DAgger until there are so many rounds. Called again, it goes on from where it stopped.

    `train(store, round)` gives a policy. Without it the baseline is trained, and `baseline` holds
    arguments for `train_baseline`. `env`, `noise`, `workers` and `cluster` are as for
    `collect_episodes`. docs/dagger.md describes the rest.
    """
    root, pool, on_round = resolve(store), Workers(workers, cluster), on_round or (lambda _: None)
    rounds, episodes = whole("rounds", rounds, 1), whole("episodes", episodes, 1)
    first = episodes if first_episodes is None else whole("first_episodes", first_episodes, 0)
    whole("eval_episodes", eval_episodes, 1)
    betas = _betas(schedule, beta, rounds, mixes=human is None, asks=ask is not None)
    if ask is not None:
        checked_ask(ask)
    if train is not None and (baseline or not callable(train)):
        raise InputError("train is a function of a store and a round, in place of the baseline.")
    if not is_store(root):
        require_room(root)
    limit = None if max_steps is None else whole("max_steps", max_steps, 1)
    shared = {"max_steps": limit, "workers": workers, "cluster": cluster}
    settings = shared | {"frames": frames, "action_codec": action_codec}
    if attempt_steps is not None:
        settings["max_steps"] = min(
            whole("attempt_steps", attempt_steps, 1), limit or attempt_steps
        )
    place, reporter = results_folder(folder, root, "dagger"), Reporter(progress, human, rounds)
    with ExitStack() as stack:
        make, is_ours = maker_of(env, Workers())
        one_env = one_env_of(made := made_by(make))
        if is_ours:
            stack.callback(close_quietly, made)
        settings |= _teacher(one_env, expert, human, noise)
        ledger = stack.enter_context(opened_ledger(place, _facts_of(one_env, limit)))
        stack.enter_context(reporter)
        envs, seed = (made if pool.is_alone else env, one_env), checked_seed(seed)
        run = DaggerRounds(*envs, root, ledger, seed, eval_episodes, settings, shared, reporter)
        learn = train or run.baseline_trainer(baseline or {})
        policy = run.resume(learn) or policy
        for finished in ledger.rounds:
            on_round(finished)
        for index in range(len(ledger.rounds), rounds):
            helped = {"policy": policy, "beta": betas[index], "ask": ask} if policy else {}
            policy = run.play_round(index, episodes if index else first, helped, learn)
            on_round(ledger.rounds[-1])
    assert policy is not None
    return DaggerRun(tuple(ledger.rounds), policy, ledger.folder)


def _facts_of(env: gym.Env[Any, Any], limit: int | None) -> dict[str, Any]:
    made = provenance(env if limit is None else gym.wrappers.TimeLimit(env, limit))
    return {"env_id": made["env_id"], "max_episode_steps": made["max_steps"], **made["env_args"]}


def _teacher(
    env: gym.Env[Any, Any], expert: Any, human: Human | None, noise: NoiseChoice | None
) -> dict[str, Any]:
    if human is not None and expert is not None:
        raise InputError("The teacher is an expert or a human. Give one of them.")
    if human is not None and noise:
        raise InputError("Noise is added to an expert's play, not to a human's. Leave it out.")
    if human is not None:
        return {"human": human}
    expert = "expert" if expert is None else expert
    Actor("expert", expert, env)  # This refuses one that cannot be had, before anything is made.
    return {"expert": expert, "noise": noise and checked_noise(noise)}


def _betas(
    schedule: str | Schedule | None, beta: float | None, rounds: int, mixes: bool, asks: bool
) -> list[float] | list[None]:
    is_chosen = beta is not None or schedule is not None
    if is_chosen and not mixes:
        raise InputError("A human takes over at will, so there is no beta. Leave it out.")
    if is_chosen or (mixes and not asks):
        return betas_of(schedule or "geometric", DEFAULT_BETA if beta is None else beta, rounds)
    return [None] * rounds
