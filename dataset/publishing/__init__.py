"""Pushes stores and exports to the Hugging Face Hub."""
