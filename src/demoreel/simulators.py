"""The outside simulators that we adapt. The entry point `demoreel.adapters` leads here."""

from demoreel.schemas.adapters import Adapter

ADAPTERS: tuple[Adapter, ...] = ()
