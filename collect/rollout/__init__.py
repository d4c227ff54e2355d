"""The loops that let players play."""
