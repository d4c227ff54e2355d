"""Trains on a selection and on other sets of episodes, and evaluates each on the same seeds."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from demoreel.collect.naming import blame, find_named
from demoreel.collect.proof.plot import plot_of
from demoreel.collect.proof.results import EVERYTHING, RANDOM, SELECTION, Proof, Trial
from demoreel.collect.recording.provenance import provenance
from demoreel.collect.rollout.envs import EnvChoice, close_quietly, made_by, maker_of, one_env_of
from demoreel.collect.rollout.evaluation import UNSEEN_SEED, evaluate
from demoreel.dataset.annotation.fingerprints import fingerprint, name_of
from demoreel.dataset.format.root import StorePath, results_folder
from demoreel.dataset.jobs import Workers
from demoreel.dataset.storage.caches import digest_of
from demoreel.dataset.storage.disk import replace_durably
from demoreel.dataset.store import Source, Store, as_store
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.capabilities import Policy
from demoreel.schemas.episode import checked_seed
from demoreel.schemas.errors import DemoreelError, InputError

Train = Callable[[Store, int], Policy]


def prove(
    selection: Source,
    env: EnvChoice,
    *,
    folder: StorePath | None = None,
    train: Train | str | None = None,
    baseline: Mapping[str, Any] | None = None,
    others: Mapping[str, Source] | None = None,
    seeds: int = 3,
    episodes: int = 100,
    seed: int = UNSEEN_SEED,
    max_steps: int | None = None,
    resume: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = iter,
) -> Proof:
    """Test whether a selection of episodes trains a better policy than its whole store does.

    It trains on three sets of episodes: the selection, everything in the store, and random episodes
    with as many steps as the selection. Every policy is evaluated on the same seeds. Episodes that
    `Curator.split` has set aside are never trained on.

    Args:
        selection: A view of a store, such as `store.where("quality >= 0.5")`.
        env: The env to evaluate in, or a function that makes it.
        folder: Where to write each training's result and the plot. The default is STORE-proof.
        train: Your own `train(store, seed)`, which returns a policy, or its MODULE:NAME. By default
            the baseline is trained.
        baseline: Arguments for `train_baseline`, if you give no `train`.
        others: More selections to compare, by name.
        seeds: How many policies to train on each set. Their training seeds are 0, 1 and so on.
        episodes: How many episodes each policy plays in its evaluation.
        seed: The env's seed in the first episode of each evaluation.
        max_steps: A step limit in place of the env's own.
        resume: Reuse the results in the folder that have the same episodes, `train` and env.
        workers: How many processes to use.
        cluster: The address of a Dask scheduler to run on.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        store, env = demoreel.open("data/wood"), gym.make("demoreel/Wood-v0")
        def train(store, seed):  # Train your model here.
            return lambda observation: demoreel.Controls(attack=True)
        quick = {"seeds": 1, "episodes": 2, "max_steps": 5}
        proof = demoreel.prove(store.select([0]), env, train=train, **quick)
        print(proof.gain_over("everything"))
    """
    pool, chosen = Workers(workers, cluster), as_store(selection)
    place = results_folder(folder, chosen.path, "proof")
    arms = _arms(chosen, others or {}, whole("seeds", seeds, 1, 100))
    test = {"episodes": whole("episodes", episodes, 2), "seed": checked_seed(seed)}
    test |= {} if max_steps is None else {"max_steps": whole("max_steps", max_steps, 1)}
    make, _ = maker_of(env, pool)
    trainer, setting = _trainer(train, baseline, make, is_ours := make is env)
    files = {
        name: [place / _file_name(view, at, (*setting, test)) for at, view in enumerate(views)]
        for name, views in arms.items()
    }
    # Selections that hold the same episodes share a file, and so are trained on only once.
    runs = {
        file: _Training(name, view, at, file)
        for name in reversed(arms)
        for at, (view, file) in enumerate(zip(arms[name], files[name], strict=True))
    }
    due = [run for run in runs.values() if not (resume and run.file.exists())]
    job = _TrainingJob(due, trainer, make, is_ours, test)
    pool.run(job, range(len(due)), lambda at: str(due[at]), progress, target=place)
    trials = {name: tuple(map(_read, own)) for name, own in files.items()}
    proof = Proof(trials, place / "proof.svg")
    replace_durably(proof.plot, plot_of(proof).encode())
    return proof


def _arms(selection: Store, others: Mapping[str, Source], seeds: int) -> dict[str, list[Store]]:
    """Map each name to the episodes that it trains on, for each training seed."""
    for name in others.keys() & {SELECTION, EVERYTHING, RANDOM}:
        raise InputError(f"{name!r} is compared already. Give that selection another name.")
    whole_store = Store(selection.path, selection._catalog)
    named = {SELECTION: selection, EVERYTHING: whole_store} | dict(others)
    views = {name: _trainable(name, as_store(view)) for name, view in named.items()}
    arms = {name: [view] * seeds for name, view in views.items()}
    steps = int(views[SELECTION].lengths.sum())
    drawn = [_random_choice(views[EVERYTHING], steps, seed) for seed in range(seeds)]
    return {SELECTION: arms[SELECTION], EVERYTHING: arms[EVERYTHING], RANDOM: drawn} | arms


def _trainable(name: str, view: Store) -> Store:
    training = view.split()[0] if view._is_split() else view
    if not len(training):
        raise InputError(f"Nothing is in {name!r} to train on: {view.path} {training._why_empty}.")
    return training


def _random_choice(store: Store, steps: int, seed: int) -> Store:
    order = np.random.default_rng(seed).permutation(len(store))
    count = abs(store.lengths[order].cumsum() - steps).argmin() + 1
    return store.select(order[:count])


def _trainer(
    train: Train | str | None,
    baseline: Mapping[str, Any] | None,
    make: Callable[[], Any],
    is_ours: bool,
) -> tuple[Train, tuple[Any, ...]]:
    """Return the training function, and values that identify it and the env for `resume`.

    The env is made here, so that a wrong env is refused before any training.
    """
    if train is not None and baseline:
        raise InputError("baseline holds the baseline's settings. With your own train, omit it.")
    found = find_named(train) if isinstance(train, str) else train
    if not (found is None or callable(found)):
        raise InputError(f"train is a function of a store and a seed, not {train!r}.")
    env = made_by(make)
    try:
        one = one_env_of(env)
        if found is None:
            from demoreel.collect.baseline.training import check_arguments

            check_arguments(one, baseline or {})
            found = partial(_train_baseline, dict(baseline or {}))
        place = type(one.unwrapped).__qualname__, provenance(one)
    finally:
        if is_ours:
            close_quietly(env)
    return found, (name_of(found), fingerprint(found), baseline or None, place)


def _train_baseline(settings: Mapping[str, Any], store: Store, seed: int) -> Policy:
    from demoreel.collect.baseline.training import train_baseline

    return train_baseline(store, **{**settings, "seed": settings.get("seed", 0) + seed})


def _file_name(view: Store, seed: int, setting: Any) -> str:
    shown = view.ids, view.facts("offset"), view.lengths.tolist(), view.facts("relabelled")
    return f"seed-{seed}-{digest_of((shown, setting))}.json"


def _read(file: Path) -> Trial:
    try:
        return msgspec.json.decode(file.read_bytes().decode("utf-8-sig"), type=Trial)
    except (OSError, ValueError) as error:
        raise InputError(f"{file} cannot be read: {error}. Delete it, and resume.") from None


@dataclass(frozen=True)
class _Training:
    name: str
    store: Store
    seed: int
    file: Path

    def __str__(self) -> str:
        return f"training on {self.name} with seed {self.seed}"


@dataclass(frozen=True)
class _TrainingJob:
    runs: Sequence[_Training]
    train: Train
    make_env: Callable[[], Any]
    makes_anew: bool  # If false, `make_env` returns the user's own env, which must stay open.
    test: Mapping[str, Any]

    def run(self, tasks: Iterable[int]) -> Iterator[None]:
        for run in (self.runs[at] for at in tasks):
            env = self.make_env if self.makes_anew else self.make_env()
            evaluation = evaluate(env, self._policy(run), **self.test)
            trial = Trial(len(run.store), int(run.store.lengths.sum()), evaluation)
            replace_durably(run.file, msgspec.json.encode(trial))
            yield None

    def close(self) -> None:
        pass

    def _policy(self, run: _Training) -> Policy:
        try:
            policy = self.train(run.store, run.seed)
        except DemoreelError:
            raise
        except Exception as error:
            raise blame(f"While {run}, train", error) from error
        if policy is None:
            raise InputError("train gave None. Have it return the policy that it has trained.")
        return policy
