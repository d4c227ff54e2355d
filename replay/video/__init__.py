"""Videos of episodes, with their controls drawn in."""
