"""The rollouts that the imitation and Stable-Baselines libraries save."""
