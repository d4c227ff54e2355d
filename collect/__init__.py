"""Recording: the wrapper, the rollout loop, and who plays."""
