"""Trains on a selection and on its controls, and evaluates each policy on the same seeds."""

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
    """Find out whether a selection of episodes makes a better policy than its whole store does.

    It trains on the selection, on everything, and on random episodes with as many steps as the
    selection. Every policy is evaluated on the same seeds. Episodes that `Curator.split` has set
    aside are never trained on.

    Args:
        selection: A view of a store, such as `store.where("quality >= 0.5")`.
        env: Where the policies play.
        episodes, seed, max_steps: As for `evaluate`. `seed` is the env's, in the first episode.
        folder: Where each training's result and the plot are written. By default, STORE-proof.
        train: Your own `train(store, seed)`, which returns a policy, or MODULE:NAME of it. By
            default the baseline is trained, with `baseline` as arguments for `train_baseline`.
        others: More selections to compare, by name.
        seeds: How many policies to train on each selection, with the training seeds 0, 1 and on.
        resume: Keeps the folder's results that are for the same episodes, `train` and env.
        workers, cluster: Processes, here or on the Dask scheduler at `cluster`.

    Example:
        proof = demoreel.prove(store.where("quality >= 0.5"), env)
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
        file: _Run(name, view, at, file)
        for name in reversed(arms)
        for at, (view, file) in enumerate(zip(arms[name], files[name], strict=True))
    }
    due = [run for run in runs.values() if not (resume and run.file.exists())]
    job = _Trainings(due, trainer, make, is_ours, test)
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
    """The function that trains, and what tells it and the env from others.

    The env is made here, so that a wrong one is refused before any training.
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
class _Run:
    name: str
    store: Store
    seed: int
    file: Path

    def __str__(self) -> str:
        return f"training on {self.name} with seed {self.seed}"


@dataclass(frozen=True)
class _Trainings:
    runs: Sequence[_Run]
    train: Train
    make_env: Callable[[], Any]
    makes_anew: bool  # Otherwise it gives the user's one env, which must stay open.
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

    def _policy(self, run: _Run) -> Policy:
        try:
            policy = self.train(run.store, run.seed)
        except DemoreelError:
            raise
        except Exception as error:
            raise blame(f"While {run}, train", error) from error
        if policy is None:
            raise InputError("train gave None. Have it return the policy that it has trained.")
        return policy
