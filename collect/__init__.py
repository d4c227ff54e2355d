"""Recording: the wrapper, the rollout loop and who plays; and learning from what is recorded."""

from demoreel.collect.dagger.ledger import Round
from demoreel.collect.rollout.evaluation import Evaluation

__all__ = ["Evaluation", "Round"]
