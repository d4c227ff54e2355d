"""The result of `prove`. Its intervals cover the luck of both training and the env's seeds."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from demoreel.collect.rollout.results import Difference, Evaluation
from demoreel.schemas.arguments import require_one_of

SELECTION, EVERYTHING, RANDOM = "selection", "everything", "random"

_Z = statistics.NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Trial:
    """The result of one training.

    Attributes:
        episodes: How many episodes the policy was trained on.
        steps: How many steps those episodes have.
        evaluation: How the trained policy played.
    """

    episodes: int
    steps: int
    evaluation: Evaluation


@dataclass(frozen=True)
class Proof:
    """The result of `prove`: how well the policies from each set of episodes played.

    Results are success rates if the env reports success, and otherwise mean returns.

    Args:
        trials: Maps "selection", "everything", "random" and the names of your `others` to one trial
            for each training seed.
        plot: The path of an SVG plot of the results.

    Example:
        store, env = demoreel.open("data/wood"), gym.make("demoreel/Wood-v0")
        def train(store, seed):  # Train your model here.
            return lambda observation: demoreel.Controls(attack=True)
        quick = {"seeds": 1, "episodes": 2, "max_steps": 5}
        proof = demoreel.prove(store.select([0]), env, train=train, **quick)
        print(proof.measure, proof.trials["selection"][0].steps, proof.plot)
    """

    trials: Mapping[str, tuple[Trial, ...]]
    plot: Path

    @property
    def measure(self) -> str:
        """What the results measure: "success_rate" or "mean_return"."""
        every = (trial.evaluation for own in self.trials.values() for trial in own)
        is_judged = any(evaluation.success_rate is not None for evaluation in every)
        return "success_rate" if is_judged else "mean_return"

    def results(self, name: str = SELECTION) -> list[float]:
        """Return the result of each policy that was trained on one set of episodes.

        Args:
            name: The set, which is a key of `trials`.

        Example:
            store, env = demoreel.open("data/wood"), gym.make("demoreel/Wood-v0")
            def train(store, seed):  # Train your model here.
                return lambda observation: demoreel.Controls(attack=True)
            quick = {"seeds": 1, "episodes": 2, "max_steps": 5}
            proof = demoreel.prove(store.select([0]), env, train=train, **quick)
            print(proof.results("selection"), proof.results("random"))
        """
        return list(map(float, self._outcomes(name).mean(axis=1)))

    def gain_over(self, other: str, name: str = SELECTION) -> Difference:
        """Return how much better one set's policies are than another's, with a 95% interval.

        With only one training seed, the interval cannot cover the luck of training.

        Args:
            other: The set to compare against, such as "everything" or "random".
            name: The set whose gain is measured.

        Example:
            store, env = demoreel.open("data/wood"), gym.make("demoreel/Wood-v0")
            def train(store, seed):  # Train your model here.
                return lambda observation: demoreel.Controls(attack=True)
            quick = {"seeds": 1, "episodes": 2, "max_steps": 5}
            proof = demoreel.prove(store.select([0]), env, train=train, **quick)
            print(proof.gain_over("everything"))  # Its mean, low and high.
        """
        gains = self._outcomes(name) - self._outcomes(other)
        if self.trials[name] == self.trials[other]:  # The same episodes, so the same trainings.
            return Difference(0.0, 0.0, 0.0)
        seeds, episodes = gains.shape
        if seeds == 1:
            ours, theirs = (self.trials[each][0].evaluation for each in (name, other))
            both = ours.compare(theirs)
            return both.success_rate or both.mean_return
        # Some env seeds suit one selection, however often it is trained on.
        residual = gains - gains.mean(0) - gains.mean(1, keepdims=True) + gains.mean()
        chance = np.square(residual).sum() / (seeds - 1) / (episodes - 1)
        of_env = max(gains.mean(0).var(ddof=1) - chance / seeds, 0) / episodes
        # A few seeds say little about their spread, so all the selections share one estimate.
        distinct = {own: key for key, own in self.trials.items()}.values()
        of_training = 2 * np.mean([np.var(self.results(key), ddof=1) for key in distinct]) / seeds
        half = math.sqrt(_student(len(distinct) * (seeds - 1)) ** 2 * of_training + _Z**2 * of_env)
        mean = float(gains.mean())
        return Difference(mean, mean - half, mean + half)

    def _outcomes(self, name: str) -> NDArray[np.float64]:
        """Return each episode's result, indexed by training seed and then by episode."""
        require_one_of("The name", name, self.trials)
        evaluations = [trial.evaluation for trial in self.trials[name]]
        if self.measure == "mean_return":
            return np.array([each.returns for each in evaluations], float)
        return np.array([list(map(bool, each.successes)) for each in evaluations], float)


def _student(freedom: int) -> float:
    """Return Student's t at 97.5%, by Fisher's expansion.

    It is within 1% from 2 degrees of freedom.
    """
    terms = (
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
        (79 * _Z**9 + 776 * _Z**7 + 1482 * _Z**5 - 1920 * _Z**3 - 945 * _Z) / 92160,
    )
    return _Z + sum(term / freedom**power for power, term in enumerate(terms, 1))
