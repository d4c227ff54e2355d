"""Recordings of Minecraft, whose actions become the 16 controls."""
