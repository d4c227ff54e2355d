"""The DAgger loop: collect, train on everything so far, evaluate, and repeat."""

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
    """The results of `run_dagger`.

    Attributes:
        rounds: A `Round` for each round, including the rounds of earlier calls.
        policy: The last round's policy.
        folder: The folder that has the results, the learning curve and the baseline's checkpoints.
    """

    rounds: tuple[Round, ...]
    policy: Policy | str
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
    """Teach a policy with DAgger: collect, train and evaluate, round by round.

    In each round the latest policy plays while a teacher corrects it, and a new policy is trained
    on the whole store. If you call it again, it continues from where it stopped.

    Args:
        env: An env, a vector env, or a function that makes either.
        store: The store's path or URL. Episodes that it already has are trained on too.
        rounds: The total number of rounds, including round 0 and any rounds that are finished.
        episodes: How many episodes to collect in each round.
        first_episodes: How many episodes to collect in round 0, if that should differ. Give 0 to
            start from the episodes in the store.
        train: Your own `train(store, round)`, which returns a policy. By default the baseline is
            trained.
        baseline: Arguments for `train_baseline`, if you give no `train`.
        policy: The policy that plays in round 0. By default the teacher plays that round alone.
        expert: The expert that teaches. The default is the env's scripted expert.
        human: A `PlayPage` or a `GameWindow`, for a person who teaches instead of an expert.
        beta: The chance that the expert acts at each step of round 1. The default is 0.5.
        schedule: How beta falls in later rounds: "geometric", which is the default, "linear" or
            "constant". It may also be a function that returns the beta of each round.
        ask: When the policy asks for help. Give a function of the observation, or a threshold that
            the policy's `uncertainty` attribute must exceed.
        noise: How much to disturb the expert's actions, as for `collect_episodes`.
        eval_episodes: How many episodes the policy plays alone after each round.
        seed: The first seed to collect with. Seeds that the store already has are skipped.
        max_steps: A step limit for both collecting and evaluating.
        attempt_steps: A shorter step limit for collecting only.
        frames: The frame codec of a new store, or its name.
        action_codec: The action codec of a new store, or its name.
        folder: The folder for the checkpoints, the results and the learning curve. The default is
            STORE-dagger.
        workers: How many processes collect and evaluate.
        cluster: The address of a Dask scheduler to collect and evaluate on.
        on_round: A function that is called with each finished `Round`, including the rounds of
            earlier calls.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        env = gym.make("demoreel/Wood-v0", max_episode_steps=20)
        quick = {"episodes": 1, "eval_episodes": 1, "baseline": {"updates": 2}}
        run = demoreel.run_dagger(env, "data/taught", rounds=2, **quick)
        print(run.rounds[-1].evaluation.mean_return)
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
    Actor("expert", expert, env)  # Refuse an unusable expert before anything is created.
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
