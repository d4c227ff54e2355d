"""Registers our envs as soon as Gymnasium is imported, whether before or after demoreel.

Importing Gymnasium here would make `demoreel --help` take three times as long.
"""

import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def register_envs() -> None:
    if "gymnasium" in sys.modules:
        _register()
    else:
        sys.meta_path.insert(0, _AfterGymnasium())


def _register() -> None:
    from gymnasium.envs.registration import WrapperSpec, register

    for name, entry_point, steps in (
        ("Survival-v0", "demoreel.sim:SurvivalEnv", 9000),
        ("Wood-v0", "demoreel.sim:WoodEnv", 1200),
        ("Diamond-v0", "demoreel.sim:DiamondEnv", 36_000),
    ):
        # Turn off the env's own limit. gymnasium.make does not pass max_episode_steps on to the
        # env, so a user could not raise it.
        register(
            f"demoreel/{name}",
            entry_point,
            max_episode_steps=steps,
            kwargs={"max_episode_steps": None},
            additional_wrappers=(
                WrapperSpec(
                    "NameTruncation", "demoreel.sim.minecraft.envs.truncation:NameTruncation", {}
                ),
            ),
        )


class _AfterGymnasium:
    def __init__(self) -> None:
        self._finding = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "gymnasium" or self._finding:
            return None
        self._finding = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._finding = False
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:  # Some loaders serve many modules.
                    sys.meta_path.remove(self)
                    _register()

            loader.exec_module = execute_and_register
        return spec
