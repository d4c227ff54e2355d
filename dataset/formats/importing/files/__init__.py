"""Reads the kinds of file that sources are made of. They may have come from anyone."""
