"""A player's keys and mouse sensitivity, in a file for each env."""

import hashlib
import logging
import re
from collections.abc import Sequence
from pathlib import Path

import click
import msgspec

from demoreel.dataset.storage.disk import replace_durably
from demoreel.schemas.errors import StoreError
from demoreel.web.keymaps.base import Control
from demoreel.web.messages import Preferences

logger = logging.getLogger("demoreel")


class PreferencesFile:
    """A browser would keep them for each port, and the port may change from run to run.

    An env that is given another key map has other controls, and so another file.
    """

    def __init__(self, env_name: str, controls: Sequence[Control]) -> None:
        digest = hashlib.sha256(repr([env_name, *(c.name for c in controls)]).encode()).hexdigest()
        name = re.sub(r"[^\w.-]", "-", env_name, flags=re.ASCII)[:100]
        self.path = Path(click.get_app_dir("demoreel"), "keys", f"{name}-{digest[:8]}.json")

    def read(self) -> Preferences:
        try:
            return msgspec.json.decode(self.path.read_text("utf-8-sig"), type=Preferences)
        except FileNotFoundError:
            return Preferences()
        except (OSError, UnicodeError, msgspec.DecodeError) as error:
            logger.warning(
                "The usual keys apply, since %s cannot be read (%s). Correct it or delete it.",
                *(self.path, error),
            )
            return Preferences()

    def write(self, preferences: Preferences) -> None:
        try:
            replace_durably(self.path, msgspec.json.format(msgspec.json.encode(preferences)))
        except StoreError as error:
            logger.warning("The keys that you chose last only for this run. %s", error)
