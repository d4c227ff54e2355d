"""The Minecraft envs, interfaces for your own backend or rewards, and robots' action orders."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("callbacks")  # It is a module, with names of its own.
