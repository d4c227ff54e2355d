"""Reads the kinds of file that sources are made of. These files are untrusted."""
