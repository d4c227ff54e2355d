"""Survival-v0, Wood-v0 and Diamond-v0, and what they need of a backend."""
