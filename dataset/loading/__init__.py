"""Serving windows to PyTorch."""
