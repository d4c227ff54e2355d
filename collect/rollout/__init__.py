"""The loop that lets players play, and the jobs that run it."""
