"""Shows whether a selection of episodes makes a better policy, by training on it."""
