"""Stores: writing, reading, checking and importing them."""
