"""The DAgger loop: collect, train on everything so far, evaluate, and again."""

import itertools
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from demoreel.collect.actors import Actor
from demoreel.collect.asking import Ask, checked_ask
from demoreel.collect.dagger.curve import learning_curve
from demoreel.collect.dagger.ledger import Ledger, Round, opened_ledger
from demoreel.collect.dagger.schedules import Schedule, betas_of
from demoreel.collect.evaluation import evaluate
from demoreel.collect.human import Human
from demoreel.collect.recorder import require_env
from demoreel.collect.rollout import collect_episodes
from demoreel.dataset.disk import replace_durably
from demoreel.dataset.recovery import recover
from demoreel.dataset.root import StorePath, is_store, require_room, resolve
from demoreel.dataset.store import Store, open_store
from demoreel.schemas.arguments import whole
from demoreel.schemas.capabilities import Policy
from demoreel.schemas.episode import Episode, checked_seed
from demoreel.schemas.errors import InputError
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.spec import CodecChoice

Train = Callable[[Store, int], Policy]
Progress = Callable[[str], Callable[[range], Iterable[int]]]  # Given what is being done.

_RUN_KEY = "dagger_run"


@dataclass(frozen=True)
class DaggerRun:
    rounds: tuple[Round, ...]
    policy: Policy  # The last round's.
    folder: Path


def run_dagger(
    env: gym.Env[Any, Any],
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
    schedule: str | Schedule = "geometric",
    ask: Ask | None = None,
    eval_episodes: int = 20,
    seed: int = 0,
    max_steps: int | None = None,
    attempt_steps: int | None = None,
    frames: str | FrameCodec | None = None,
    action_codec: CodecChoice = None,
    folder: StorePath | None = None,
    on_round: Callable[[Round], object] = lambda _: None,
    progress: Progress = lambda _: iter,
) -> DaggerRun:
    """Run DAgger until there are so many rounds. Called again, it goes on from where it stopped.

    `train(store, round)` gives a policy. Without it the baseline is trained, and `baseline` holds
    arguments for `train_baseline`. docs/dagger.md describes the rest.
    """
    require_env(env)
    root, rounds, episodes = (
        resolve(store),
        whole("rounds", rounds, 1),
        whole("episodes", episodes, 1),
    )
    first = episodes if first_episodes is None else whole("first_episodes", first_episodes, 0)
    whole("eval_episodes", eval_episodes, 1)
    teacher = _teacher(env, expert, human)
    betas = _betas(schedule, beta, rounds, mixes=human is None, asks=ask is not None)
    if ask is not None:
        checked_ask(ask)
    if train is not None and (baseline or not callable(train)):
        raise InputError("train is a function of a store and a round, in place of the baseline.")
    if not is_store(root):
        require_room(root)
    if max_steps is not None:
        env = gym.wrappers.TimeLimit(env, whole("max_steps", max_steps, 1))
    settings = {"max_steps": attempt_steps, "frames": frames, "action_codec": action_codec}
    with opened_ledger(resolve(folder or root.with_name(f"{root.name}-dagger"))) as ledger:
        run = _Run(env, root, ledger, checked_seed(seed), teacher | settings, progress)
        learn = train or run.baseline_trainer(baseline or {})
        policy = run.resume(learn) or policy
        for finished in ledger.rounds:
            on_round(finished)
        for index in range(len(ledger.rounds), rounds):
            started = time.monotonic()
            helped = {"policy": policy, "beta": betas[index], "ask": ask} if policy else {}
            collected = run.collect(index, episodes if index else first, helped)
            latest = open_store(root)
            policy = _trained(learn, latest, index)
            evaluation = evaluate(
                env, policy, episodes=eval_episodes, progress=progress("Evaluating")
            )
            finished = Round(
                index,
                betas[index] if helped else 1.0,
                *_summary(collected),
                run.labels_in(latest),
                latest.version,
                Actor("policy", policy, env).name,
                evaluation,
                time.monotonic() - started,
            )
            ledger.add(finished)
            replace_durably(ledger.folder / "curve.svg", learning_curve(ledger.rounds).encode())
            on_round(finished)
    assert callable(policy)
    return DaggerRun(tuple(ledger.rounds), policy, ledger.folder)


@dataclass
class _Run:
    env: gym.Env[Any, Any]
    root: Path
    ledger: Ledger
    seed: int
    settings: dict[str, Any]  # For `collect_episodes`.
    progress: Progress
    _labels: dict[str, int] = field(default_factory=dict)  # By episode.

    def resume(self, learn: Train) -> Policy | None:
        """The last finished round's policy. What a kill interrupted is committed first."""
        rounds = self.ledger.rounds
        if is_store(self.root):
            recover(self.root)
        if len(self._own_episodes()) < sum(finished.episodes for finished in rounds):
            raise InputError(
                f"{self.ledger.folder} holds a run whose episodes are not in {self.root}. Give "
                "that run's store, or for a new run, another folder."
            )
        if not rounds:
            return None
        return _trained(learn, open_store(self.root, rounds[-1].version), rounds[-1].index)

    def collect(self, index: int, wanted: int, helped: dict[str, Any]) -> list[Episode]:
        """The round's episodes. No seed that the store has is played again."""
        mode = "dagger" if helped else "human" if "human" in self.settings else "agent"
        used = {episode.seed for episode in self._episodes()}
        unused = (seed for seed in itertools.count(self.seed) if seed not in used)
        seeds = list(itertools.islice(unused, max(wanted - len(self._own_episodes(index)), 0)))
        arguments: dict[str, Any] = self.settings | helped | {"mode": mode, "round": index}
        for _, adjacent in itertools.groupby(enumerate(seeds), lambda pair: pair[1] - pair[0]):
            batch = [seed for _, seed in adjacent]
            collect_episodes(
                self.env,
                self.root,
                episodes=len(batch),
                seed=batch[0],
                metadata={_RUN_KEY: self.ledger.id},
                progress=self.progress("Collecting"),
                **arguments,
            )
        return self._own_episodes(index)

    def labels_in(self, store: Store) -> int:
        for episode in store:
            if episode.id not in self._labels:
                self._labels[episode.id] = int(episode["label_mask"].sum())
        return sum(self._labels[episode.id] for episode in store)

    def baseline_trainer(self, arguments: Mapping[str, Any]) -> Train:
        """Each round goes on from the last one's checkpoint."""
        from demoreel.collect.baseline.policy import load_policy  # Only this needs torch.
        from demoreel.collect.baseline.training import check_arguments, train_baseline

        check_arguments(self.env, arguments)

        def train(store: Store, index: int) -> Policy:
            path, previous = self.ledger.checkpoint(index), self.ledger.checkpoint(index - 1)
            if not (index < len(self.ledger.rounds) and path.exists()):
                seed = np.random.default_rng([self.seed, index]).integers(2**63)
                given: dict[str, Any] = {
                    "seed": seed,
                    "progress": self.progress("Training"),
                    **arguments,
                }
                given |= {"start": load_policy(previous)} if previous.exists() else {}
                train_baseline(store, **given).save(path)
            return load_policy(path)

        return train

    def _episodes(self) -> Iterable[Episode]:
        return open_store(self.root) if is_store(self.root) else ()

    def _own_episodes(self, index: int | None = None) -> list[Episode]:
        own = (e for e in self._episodes() if e.metadata.get(_RUN_KEY) == self.ledger.id)
        return [episode for episode in own if index in (None, episode.round)]


def _teacher(env: gym.Env[Any, Any], expert: Any, human: Human | None) -> dict[str, Any]:
    if human is not None and expert is not None:
        raise InputError("The teacher is an expert or a human. Give one of them.")
    if human is not None:
        return {"human": human}
    expert = "expert" if expert is None else expert
    Actor("expert", expert, env)  # This refuses one that cannot be had, before anything is made.
    return {"expert": expert}


def _betas(
    schedule: str | Schedule, beta: float | None, rounds: int, mixes: bool, asks: bool
) -> list[float] | list[None]:
    is_chosen = beta is not None or schedule != "geometric"
    if is_chosen and not mixes:
        raise InputError("A human takes over at will, so there is no beta. Leave it out.")
    if is_chosen or (mixes and not asks):
        return betas_of(schedule, 0.5 if beta is None else beta, rounds)
    return [None] * rounds


def _trained(learn: Train, store: Store, index: int) -> Policy:
    if not callable(policy := learn(store, index)):
        raise InputError(
            f"train gave {type(policy).__name__}. It must give a policy: a function from an "
            "observation to an action. The episodes are kept, so correct it and run again."
        )
    return policy


def _summary(episodes: list[Episode]) -> tuple[int, int, float | None, float | None]:
    steps = sum(map(len, episodes))
    helped = sum(int((episode["control_source"] != "agent").sum()) for episode in episodes)
    outcomes = [episode.success for episode in episodes]
    judged = any(outcome is not None for outcome in outcomes)
    success_rate = outcomes.count(True) / len(outcomes) if judged else None
    return len(episodes), steps, helped / steps if steps else None, success_rate
