"""The loop that plays episodes, and the jobs that run it."""
