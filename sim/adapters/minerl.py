"""The adapter for MineRL's own tasks, which importing MineRL puts in the old Gym's registry."""

import numpy as np

from demoreel.sim.adapters import old_gym


def load_minerl() -> None:
    for kind in (bool, float, int):  # MineRL 0.4.4 uses np.int and so on, which NumPy has dropped.
        vars(np).setdefault(kind.__name__, kind)
    import minerl  # noqa: F401


def register(env_id: str) -> None:
    load_minerl()
    old_gym.register(env_id)
