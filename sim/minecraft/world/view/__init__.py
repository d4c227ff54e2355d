"""Draws a world. Nothing here changes it, or draws on its random numbers."""
