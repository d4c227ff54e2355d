"""Records episodes, runs the players that make them, and learns from what is recorded."""

from demoreel.collect.dagger.ledger import Round
from demoreel.collect.proof.results import Proof
from demoreel.collect.rollout.results import Comparison, Evaluation

__all__ = ["Comparison", "Evaluation", "Proof", "Round"]
