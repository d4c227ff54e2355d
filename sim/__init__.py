"""The Minecraft envs, seams for your own backend or rewards, and the orders of robots' actions."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
