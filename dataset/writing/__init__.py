"""Writes episodes and layers into a store. Recorders, importers and copies all use this code."""
