"""A model that takes a history and gives a chunk of actions, as a policy."""
