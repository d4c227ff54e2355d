"""Writes episodes in other tools' formats. `replay.export` chooses among them."""
