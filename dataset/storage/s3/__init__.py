"""Talking to an S3 server."""
