"""Makes a policy from a model that takes a history and predicts a chunk of actions."""
