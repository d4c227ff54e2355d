"""The one way into a store."""
