"""Checking, repairing, compacting and describing a store."""
