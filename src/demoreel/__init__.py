"""Record demonstrations safely, serve them to PyTorch, and prove that they replay.

Importing demoreel registers its Gymnasium envs. All else loads when it is first used.
"""

from importlib import import_module
from typing import Any

import lazy_loader

from demoreel.registration import register_envs

_load, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("collect", "schemas", "sim")]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("demoreel")
    return _load(name)


register_envs()
