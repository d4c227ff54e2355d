"""MineRL's own tasks. Importing it puts them in the old Gym's registry."""

import minerl  # noqa: F401

from demoreel.sim.adapters.old_gym import adapt, register

__all__ = ["adapt", "register"]
