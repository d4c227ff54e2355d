"""Recording: the wrapper, the rollout loop, and who plays."""

from demoreel.collect.actors import Human, Status

__all__ = ["Human", "Status"]
