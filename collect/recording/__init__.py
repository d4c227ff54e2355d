"""Records the episodes of envs, whoever's loop steps them."""
