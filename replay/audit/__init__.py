"""Finds episodes whose data is intact, but would teach the wrong thing."""
