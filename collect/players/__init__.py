"""Policies, experts and people, and the gates that choose among them."""
