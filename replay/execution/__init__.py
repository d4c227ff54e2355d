"""Executes stored episodes again."""
