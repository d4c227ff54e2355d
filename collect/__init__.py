"""Recording: the wrapper, the rollout loop and who plays; and learning from what is recorded."""

from demoreel.collect.dagger.ledger import Round
from demoreel.collect.proof.results import Proof
from demoreel.collect.rollout.results import Comparison, Evaluation

__all__ = ["Comparison", "Evaluation", "Proof", "Round"]
