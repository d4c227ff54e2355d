"""Recording vector envs."""
