"""Edits of episodes: tags, notes, captions, drops, trims and splits."""
