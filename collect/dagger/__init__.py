"""Rounds of collecting, training and evaluating."""
