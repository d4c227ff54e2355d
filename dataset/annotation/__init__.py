"""Columns and facts that are computed after an episode was stored."""
