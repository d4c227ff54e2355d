"""Plays one round of DAgger, or the rest of a round that was stopped."""

import itertools
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import msgspec
import numpy as np

from demoreel.collect.dagger.curve import learning_curve
from demoreel.collect.dagger.ledger import Ledger, Round
from demoreel.collect.dagger.reporting import Reporter
from demoreel.collect.naming import blame
from demoreel.collect.players.actors import Actor
from demoreel.collect.rollout.collecting import collect_episodes
from demoreel.collect.rollout.envs import EnvChoice
from demoreel.collect.rollout.evaluation import UNSEEN_SEED, evaluate
from demoreel.collect.rollout.results import success_rate_of
from demoreel.dataset.format.root import is_store
from demoreel.dataset.storage import Root
from demoreel.dataset.storage.disk import replace_durably
from demoreel.dataset.store import Store, open_store
from demoreel.dataset.writing.recovery import recover
from demoreel.schemas.capabilities import Policy
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DemoreelError, InputError, RolloutError, StoreError

Train = Callable[[Store, int], Policy]

_RUN_KEY = "dagger_run"


@dataclass
class DaggerRounds:
    env: EnvChoice
    one_env: gym.Env[Any, Any]  # For looking up spaces and the expert.
    root: Root
    ledger: Ledger
    seed: int
    eval_episodes: int
    settings: dict[str, Any]  # For `collect_episodes`.
    eval_settings: dict[str, Any]
    reporter: Reporter
    # Each episode's count of labels. The key is its record, which an edit changes.
    _labels: dict[bytes, int] = field(default_factory=dict)

    def resume(self, learn: Train) -> Policy | None:
        """Commit what a kill interrupted, and return the last finished round's policy."""
        rounds = self.ledger.rounds
        if is_store(self.root):
            recover(self.root)
        if len(self._own_episodes()) < sum(finished.episodes for finished in rounds):
            raise InputError(
                f"{self.ledger.folder} holds a run whose episodes are not in {self.root}. Give "
                "that run's store, or for a new run, another folder."
            )
        if not (rounds and rounds[-1].labels):
            return None
        self.reporter.round = rounds[-1].index
        try:
            store = open_store(self.root, rounds[-1].version)
        except StoreError:  # gc has deleted episodes that a curator did not want trained on.
            store = open_store(self.root)
        return _trained(learn, _for_training(store), rounds[-1].index)

    def play_round(
        self, index: int, episodes: int, helped: dict[str, Any], learn: Train
    ) -> Policy | str:
        started, self.reporter.round = time.monotonic(), index
        collected = self._collect(index, episodes, helped)
        store = _for_training(open_store(self.root))
        self.reporter.announce("Training")
        labels = self._labels_in(store)
        # A policy that never asked for help has left nothing to learn from.
        policy = _trained(learn, store, index) if labels or not helped else helped["policy"]
        progress = self.reporter.awaited("Evaluating")
        evaluation = evaluate(
            self.env, policy, episodes=self.eval_episodes, progress=progress, **self.eval_settings
        )
        facts = (labels, store.version, Actor("policy", policy, self.one_env).name, evaluation)
        beta, seconds = helped.get("beta", 1.0), time.monotonic() - started
        self.ledger.add(Round(index, beta, *_summary(collected), *facts, seconds))
        curve = learning_curve(self.ledger.rounds)
        replace_durably(self.ledger.folder / "curve.svg", curve.encode())
        return policy

    def _collect(self, index: int, wanted: int, helped: dict[str, Any]) -> list[Episode]:
        """Collect the round's episodes. No seed that the store has is played again."""
        mode = "dagger" if helped else "human" if "human" in self.settings else "agent"
        used = {episode.seed for episode in self._episodes()}
        used.update(range(UNSEEN_SEED, UNSEEN_SEED + self.eval_episodes))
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
                progress=self.reporter.bar("Collecting"),
                **arguments,
            )
        store = open_store(self.root)
        return [episode for episode in self._own_episodes(index) if episode in store]

    def _labels_in(self, store: Store) -> int:
        total = 0
        for episode in store:
            facts = msgspec.json.encode(episode.record)
            if facts not in self._labels:
                self._labels[facts] = int(episode["label_mask"].sum())
            total += self._labels[facts]
        return total

    def baseline_trainer(self, arguments: Mapping[str, Any]) -> Train:
        """Return a function that trains the baseline on from the previous round's checkpoint."""
        from demoreel.collect.baseline.policy import load_policy  # Only this needs torch.
        from demoreel.collect.baseline.training import check_arguments, train_baseline

        check_arguments(self.one_env, arguments)

        def train(store: Store, index: int) -> Policy:
            path, previous = self.ledger.checkpoint(index), self.ledger.checkpoint(index - 1)
            if not (index < len(self.ledger.rounds) and path.exists()):
                seed = np.random.default_rng([self.seed, index]).integers(2**63)
                given: dict[str, Any] = {
                    "seed": seed,
                    "progress": self.reporter.awaited("Training"),
                    **arguments,
                }
                given |= {"start": load_policy(previous)} if previous.exists() else {}
                train_baseline(store, **given).save(path)
            return load_policy(path)

        return train

    def _episodes(self) -> Iterable[Episode]:
        # A round is not played again because a curator has dropped some of it.
        return open_store(self.root)._with_dropped() if is_store(self.root) else ()

    def _own_episodes(self, index: int | None = None) -> list[Episode]:
        own = (e for e in self._episodes() if e.metadata.get(_RUN_KEY) == self.ledger.id)
        return [e for e in own if index in (None, e.round) and e.end_reason != "error"]


def _for_training(store: Store) -> Store:
    return store.split()[0] if store._is_split() else store


def _trained(learn: Train, store: Store, index: int) -> Policy:
    try:
        policy = learn(store, index)
    except DemoreelError:
        raise
    except Exception as error:
        raise RolloutError(
            f"{blame('train(store, round)', error)} The episodes are kept."
        ) from error
    if not callable(policy):
        raise InputError(
            f"train gave {type(policy).__name__}. It must give a policy: a function from an "
            "observation to an action. The episodes are kept, so correct it and run again."
        )
    return policy


def _summary(episodes: list[Episode]) -> tuple[int, int, float | None, float | None]:
    steps = sum(map(len, episodes))
    helped = sum(int((episode["control_source"] != "agent").sum()) for episode in episodes)
    success_rate = success_rate_of([episode.success for episode in episodes])
    return len(episodes), steps, helped / steps if steps else None, success_rate
