"""Policies, experts and people, and the gates that choose whose action is executed."""
