"""Copies episodes from store to store, and combines the edits of their copies."""
