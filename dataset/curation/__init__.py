"""Changing what a store holds, by commits that can be undone."""
