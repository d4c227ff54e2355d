"""Minecraft: its controls and codecs, its envs, the built-in world, and the bridge to the game."""
