"""Executing stored episodes again, and showing them."""
